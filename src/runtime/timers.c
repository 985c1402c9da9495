#include "runtime/timers.h"

#include <sys/time.h>

#include "runtime/emulated.h"
#include "runtime/guest.h"
#include "runtime/syscalls.h"
#include "runtime/tasks.h"

// An alarm that is further off, and would only kill the guest, is there for when nothing happens.
#define WATCHDOG_NANOSECONDS (10 * SECOND)

#define FOR_EACH_TIMER(name, guest)                                                                \
    for (struct timer * (name) = (guest)->state.timers.first; name; (name) = (name)->next)

#define THREAD_OF(event) ((event)._sigev_un._tid)

struct timer *timers_add(struct thread *thread, enum timer_kind kind, int clock)
{
    struct guest *guest = thread->guest;
    struct timer **end = &guest->state.timers.first;
    while (*end)
        end = &(*end)->next;
    ticks_start(thread);
    return *end = POOL_NEW(guest, struct timer, .kind = kind, .clock = clock, .deadline = NEVER);
}

void timers_remove(struct guest *guest, struct timer *timer)
{
    struct timer **link = &guest->state.timers.first;
    while (*link != timer)
        link = &(*link)->next;
    *link = timer->next;
    POOL_DELETE(guest, timer);
}

static struct timer *find(const struct guest *guest, enum timer_kind kind, int id)
{
    FOR_EACH_TIMER (timer, guest)
        if (timer->kind == kind && timer->id == id)
            return timer;
    return NULL;
}

static uint64_t time_left(const struct guest *guest, const struct timer *timer)
{
    if (!timer || timer->deadline == NEVER)
        return 0;
    return timer->deadline - smaller(guest->state.clock.elapsed, timer->deadline - 1);
}

static struct itimerspec setting_of(const struct guest *guest, const struct timer *timer)
{
    return (struct itimerspec){timespec_of(timer->interval), timespec_of(time_left(guest, timer))};
}

long timers_get(const struct guest *guest, const struct timer *timer, uint64_t setting)
{
    struct itimerspec now = setting_of(guest, timer);
    return copy_out(setting, &now, sizeof now);
}

long timers_set(struct guest *guest, struct timer *timer, bool is_absolute, uint64_t setting,
                uint64_t old)
{
    struct itimerspec wanted;
    if (copy_in(&wanted, setting, sizeof wanted))
        return -EFAULT;
    if (!timespec_is_valid(wanted.it_value) || !timespec_is_valid(wanted.it_interval))
        return -EINVAL;
    if (old && timers_get(guest, timer, old))
        return -EFAULT;
    uint64_t value = nanoseconds_of(wanted.it_value);
    timer->deadline = value ? clock_deadline(guest, timer->clock, is_absolute, value) : NEVER;
    timer->interval = nanoseconds_of(wanted.it_interval);
    timer->unread = 0;
    return 0;
}

// Firing.

static void send_signal(struct guest *guest, const struct timer *timer, uint64_t expirations)
{
    const struct sigevent *event = &timer->event;
    const struct task *target = NULL;
    if (event->sigev_notify == SIGEV_NONE || (event->sigev_notify == SIGEV_THREAD_ID &&
                                              !(target = scheduler_find(guest, THREAD_OF(*event)))))
        return;
    siginfo_t info = {.si_signo = event->sigev_signo, .si_code = SI_KERNEL};
    if (timer->kind == TIMER_POSIX) {
        info.si_code = SI_TIMER;
        info.si_timerid = timer->id;
        info.si_overrun = (int)smaller(expirations - 1, INT32_MAX);
        info.si_value = event->sigev_value;
    }
    pending_add(guest, target, &info);
}

void timers_expire(struct guest *guest)
{
    uint64_t now = guest->state.clock.elapsed;
    FOR_EACH_TIMER (timer, guest) {
        uint64_t due = timer->deadline;
        if (due > now)
            continue;
        uint64_t expirations = timer->interval ? (now - due) / timer->interval + 1 : 1;
        timer->deadline = timer->interval ? due + expirations * timer->interval : NEVER;
        if (timer->kind != TIMER_FILE) {
            send_signal(guest, timer, expirations);
            continue;
        }
        timer->first_unread = timer->unread ? timer->first_unread : due;
        timer->unread += expirations;
        emulated_note_change(guest, timer->file);
    }
}

static bool is_watchdog(const struct guest *guest, const struct timer *timer)
{
    int number = timer->event.sigev_signo;
    if (timer->kind == TIMER_FILE || time_left(guest, timer) < WATCHDOG_NANOSECONDS ||
        signals_has_handler(&guest->actions, number))
        return false;
    FOR_EACH_TASK (task, guest)
        if (task->signals.blocked & SIGNAL_BIT(number))
            return false;
    return true;
}

uint64_t timers_next_deadline(struct guest *guest)
{
    uint64_t deadline = NEVER;
    FOR_EACH_TIMER (timer, guest)
        if (timer->deadline < deadline && !clock_is_cpu_time(timer->clock) && !timer->unread &&
            timer->event.sigev_notify != SIGEV_NONE && !is_watchdog(guest, timer))
            deadline = timer->deadline;
    return deadline;
}

void timers_skip(struct guest *guest, uint64_t length)
{
    FOR_EACH_TIMER (timer, guest)
        if (clock_is_cpu_time(timer->clock) && timer->deadline != NEVER)
            timer->deadline += length;
}

void timers_note_overrun(struct guest *guest, int id, int overrun)
{
    struct timer *timer = find(guest, TIMER_POSIX, id);
    if (timer)
        timer->overrun = overrun;
}

// Interval timers.

static struct itimerval interval_setting_of(const struct guest *guest, const struct timer *timer)
{
    uint64_t left = time_left(guest, timer);
    return (struct itimerval){timeval_of(timer ? timer->interval : 0),
                              timeval_of(left + (left ? 999 : 0))};
}

static long set_interval(struct thread *thread, int which, struct itimerval setting)
{
    static const int signals[] = {
        [ITIMER_REAL] = SIGALRM, [ITIMER_VIRTUAL] = SIGVTALRM, [ITIMER_PROF] = SIGPROF};
    struct timespec value = timespec_of_timeval(setting.it_value);
    struct timespec interval = timespec_of_timeval(setting.it_interval);
    if (!timespec_is_valid(value) || !timespec_is_valid(interval))
        return -EINVAL;
    struct timer *timer = find(thread->guest, TIMER_INTERVAL, which);
    if (timer)
        timers_remove(thread->guest, timer);
    if (!nanoseconds_of(value))
        return 0;
    timer = timers_add(thread, TIMER_INTERVAL,
                       which == ITIMER_REAL ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID);
    timer->id = which;
    timer->event.sigev_signo = signals[which];
    timer->deadline = clock_deadline(thread->guest, timer->clock, false, nanoseconds_of(value));
    timer->interval = nanoseconds_of(interval);
    return 0;
}

long timers_serve_interval(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    if (kernel_has_taken_over(guest))
        return forward(call);
    int which = call->number == __NR_alarm ? ITIMER_REAL : (int)call->arg[0];
    if (which < ITIMER_REAL || which > ITIMER_PROF)
        return -EINVAL;
    struct itimerval old = interval_setting_of(guest, find(guest, TIMER_INTERVAL, which)),
                     setting = {0};
    if (call->number == __NR_getitimer)
        return copy_out(call->arg[1], &old, sizeof old);
    if (call->number == __NR_alarm) {
        set_interval(thread, which, (struct itimerval){.it_value.tv_sec = (uint32_t)call->arg[0]});
        struct timeval left = old.it_value;
        return left.tv_sec + (left.tv_usec >= 500000 || (!left.tv_sec && left.tv_usec));
    }
    if (call->arg[1] && copy_in(&setting, call->arg[1], sizeof setting))
        return -EFAULT;
    long failure = set_interval(thread, which, setting);
    return failure || !call->arg[2] ? failure : copy_out(call->arg[2], &old, sizeof old);
}

// POSIX timers.

static bool is_valid(struct guest *guest, const struct sigevent *event)
{
    if (event->sigev_notify == SIGEV_NONE)
        return true;
    return event->sigev_signo > 0 && event->sigev_signo <= SIGNAL_COUNT &&
           (event->sigev_notify == SIGEV_THREAD_ID
                ? scheduler_find(guest, THREAD_OF(*event)) != NULL
                : event->sigev_notify == SIGEV_SIGNAL || event->sigev_notify == SIGEV_THREAD);
}

static long create_in_kernel(struct guest *guest, int clock, struct sigevent event, uint64_t id)
{
    if (event.sigev_notify == SIGEV_THREAD_ID)
        THREAD_OF(event) = tasks_kernel_id(guest, THREAD_OF(event));
    return sys(timer_create, clock, &event, id);
}

long timers_create(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    int clock = (int)call->arg[0], id = guest->state.timers.created;
    struct sigevent event = {.sigev_signo = SIGALRM, .sigev_value.sival_int = id};
    if (call->arg[1] && copy_in(&event, call->arg[1], sizeof event))
        return -EFAULT;
    if (kernel_has_taken_over(guest))
        return call->arg[1] ? create_in_kernel(guest, clock, event, call->arg[2]) : forward(call);
    if (!clock_is_known(clock))
        return syscalls_forward_unknown(thread, call);
    if (!is_valid(guest, &event))
        return -EINVAL;
    if (copy_out(call->arg[2], &id, sizeof id))
        return -EFAULT;
    struct timer *timer = timers_add(thread, TIMER_POSIX, clock);
    timer->id = guest->state.timers.created++;
    timer->event = event;
    return 0;
}

long timers_serve_posix(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    if (kernel_has_taken_over(guest))
        return call->number == __NR_timer_settime ? timers_forward_setting(guest, call)
                                                  : forward(call);
    struct timer *timer = find(guest, TIMER_POSIX, (int)call->arg[0]);
    if (!timer)
        return -EINVAL;
    switch (call->number) {
    case __NR_timer_settime:
        return timers_set(guest, timer, call->arg[1] & TIMER_ABSTIME, call->arg[2], call->arg[3]);
    case __NR_timer_gettime:
        return timers_get(guest, timer, call->arg[1]);
    case __NR_timer_getoverrun:
        return timer->overrun;
    default:
        timers_remove(guest, timer);
        return 0;
    }
}

// The kernel's timers.

void timers_release(struct guest *guest)
{
    int next_id = 0;
    FOR_EACH_TIMER (timer, guest) {
        if (timer->kind == TIMER_INTERVAL) {
            struct itimerval setting = interval_setting_of(guest, timer);
            sys(setitimer, timer->id, &setting, NULL);
        } else if (timer->kind == TIMER_POSIX) {
            // It numbers them as we do, so those that are gone have to use up their numbers.
            for (int id = -1; next_id <= timer->id; next_id++) {
                create_in_kernel(guest, timer->clock, timer->event, (uint64_t)&id);
                if (next_id < timer->id)
                    sys(timer_delete, id);
            }
            struct itimerspec setting = setting_of(guest, timer);
            sys(timer_settime, timer->id, 0, &setting, NULL);
        }
    }
    guest->state.timers.first = NULL;
}

// We no longer know a timer's clock, but only the real time is as large as a date.
long timers_forward_setting(struct guest *guest, struct syscall *call)
{
    struct itimerspec setting;
    if (!(call->arg[1] & TIMER_ABSTIME) || copy_in(&setting, call->arg[2], sizeof setting) ||
        !timespec_is_valid(setting.it_value) || !nanoseconds_of(setting.it_value))
        return forward(call);
    uint64_t value = nanoseconds_of(setting.it_value);
    int clock = value > SHARED->setup.real_time / 2 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    setting.it_value = clock_for_kernel(guest, clock, clock_deadline(guest, clock, true, value));
    call->arg[2] = (uint64_t)&setting;
    return forward(call);
}
