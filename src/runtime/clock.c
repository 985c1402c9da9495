#include "runtime/clock.h"

#include <sys/resource.h>
#include <sys/times.h>

#include "runtime/guest.h"

enum {
    // After so many looks each takes longer than the last, so a loop that waits for the clock soon
    // ends.
    QUICK_LOOKS = 256,
    LOOK_NANOSECONDS = 1000,
    MAX_LOOK_STEPS = 1000,
    TICK_NANOSECONDS = 10 * 1000 * 1000, // the unit of times()
    CLOCK_OF_DEVICE = 3, // in the lowest bits of a negative id; any other is the CPU time of a task
};

bool clock_is_cpu_time(int clock)
{
    return clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID ||
           (clock < 0 && (clock & CLOCK_OF_DEVICE) != CLOCK_OF_DEVICE);
}

bool clock_is_known(int clock)
{
    return (clock >= CLOCK_REALTIME && clock <= CLOCK_BOOTTIME) || clock_is_cpu_time(clock);
}

// What a known clock shows when `elapsed` is 0.
static uint64_t origin_of(const struct guest *guest, int clock)
{
    switch (clock) {
    case CLOCK_REALTIME:
    case CLOCK_REALTIME_COARSE:
        return SHARED->setup.real_time;
    case CLOCK_MONOTONIC:
    case CLOCK_MONOTONIC_COARSE:
        return SHARED->setup.monotonic_time;
    case CLOCK_MONOTONIC_RAW:
        return SHARED->setup.raw_time;
    case CLOCK_BOOTTIME:
        return SHARED->setup.boot_time;
    default:
        return -guest->state.clock.skipped;
    }
}

static bool is_ours(const struct guest *guest, int clock)
{
    return clock_is_known(clock) && !(kernel_has_taken_over(guest) && clock_is_cpu_time(clock));
}

uint64_t clock_of_kernel(int clock)
{
    struct timespec now = {0};
    sys(clock_gettime, clock, &now);
    return nanoseconds_of(now);
}

uint64_t clock_now(const struct guest *guest)
{
    return kernel_has_taken_over(guest)
               ? clock_of_kernel(CLOCK_MONOTONIC) - SHARED->results.clock_lag
               : guest->state.clock.elapsed;
}

uint64_t clock_look(struct guest *guest)
{
    struct clock *clock = &guest->state.clock;
    uint64_t steps = larger(++clock->looks, QUICK_LOOKS + 1) - QUICK_LOOKS;
    clock->elapsed += smaller(steps, MAX_LOOK_STEPS) * LOOK_NANOSECONDS;
    return clock_now(guest);
}

void clock_skip(struct guest *guest, uint64_t length)
{
    guest->state.clock.elapsed += length;
    guest->state.clock.skipped += length;
    SHARED->results.notes.skipped_ms =
        (uint16_t)smaller(guest->state.clock.skipped / (SECOND / 1000), UINT16_MAX);
    timers_skip(guest, length);
}

void clock_release(struct guest *guest)
{
    SHARED->results.clock_lag = clock_of_kernel(CLOCK_MONOTONIC) - guest->state.clock.elapsed;
}

// Deadlines.

uint64_t clock_deadline(const struct guest *guest, int clock, bool is_absolute, uint64_t time)
{
    // Programs say "for ever" by a large number.
    const int64_t longest = (int64_t)(365 * 24 * 3600 * SECOND);
    uint64_t now = clock_now(guest);
    int64_t deadline = (int64_t)(is_absolute ? time - origin_of(guest, clock) : now + time);
    return deadline - (int64_t)now > longest ? NEVER : deadline < 0 ? 0 : (uint64_t)deadline;
}

long clock_read_deadline(const struct guest *guest, int clock, bool is_absolute, uint64_t address,
                         uint64_t *deadline)
{
    struct timespec time;
    *deadline = NEVER;
    if (!address)
        return 0;
    if (copy_in(&time, address, sizeof time))
        return -EFAULT;
    if (!timespec_is_valid(time))
        return -EINVAL;
    *deadline = clock_deadline(guest, clock, is_absolute, nanoseconds_of(time));
    return 0;
}

uint64_t clock_time_left(const struct thread *thread)
{
    uint64_t deadline = thread->task->wait.deadline;
    return deadline - smaller(deadline, clock_now(thread->guest));
}

struct timespec clock_for_kernel(const struct guest *guest, int clock, uint64_t deadline)
{
    int64_t left = (int64_t)(smaller(deadline, NEVER / 4) - clock_now(guest));
    int64_t time = (int64_t)clock_of_kernel(clock) + left;
    return timespec_of(time > 0 ? (uint64_t)time : 1);
}

long clock_forward_deadline(const struct guest *guest, struct syscall *call, int clock,
                            size_t index)
{
    uint64_t deadline;
    struct timespec time;
    if (call->arg[index] && is_ours(guest, clock) &&
        !clock_read_deadline(guest, clock, true, call->arg[index], &deadline)) {
        time = clock_for_kernel(guest, clock, deadline);
        call->arg[index] = (uint64_t)&time;
    }
    return forward(call);
}

// The calls.

long clock_tell(struct thread *thread, struct syscall *call)
{
    bool chosen = call->number == __NR_clock_gettime;
    int clock = chosen ? (int)call->arg[0] : CLOCK_REALTIME;
    if (!is_ours(thread->guest, clock))
        return forward(call);
    uint64_t now = origin_of(thread->guest, clock) + clock_look(thread->guest),
             answer = call->arg[chosen];

    uint64_t parts[2] = {now / SECOND, now % SECOND / (chosen ? 1 : 1000)};
    if (call->number == __NR_time)
        return answer && copy_out(answer, parts, sizeof *parts) ? -EFAULT : (long)parts[0];
    if (!chosen && call->arg[1] && sys(gettimeofday, NULL, call->arg[1]) < 0)
        return -EFAULT;
    return answer || chosen ? copy_out(answer, parts, sizeof parts) : 0;
}

long clock_usage(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    int whose = (int)call->arg[0];
    if (kernel_has_taken_over(guest) || (whose != RUSAGE_SELF && whose != RUSAGE_THREAD))
        return forward(call);
    struct rusage usage = {.ru_utime = timeval_of(clock_look(guest) - guest->state.clock.skipped)};
    return copy_out(call->arg[1], &usage, sizeof usage);
}

long clock_ticks(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    uint64_t elapsed = clock_look(guest);
    struct tms used = {.tms_utime =
                           (clock_t)((elapsed - guest->state.clock.skipped) / TICK_NANOSECONDS)};
    if (kernel_has_taken_over(guest))
        sys(times, &used);
    if (call->arg[0] && copy_out(call->arg[0], &used, sizeof used))
        return -EFAULT;
    return (long)((SHARED->setup.monotonic_time + elapsed) / TICK_NANOSECONDS);
}

void clock_stamp(struct thread *thread)
{
    uint64_t now = SHARED->setup.monotonic_time + clock_look(thread->guest);
    thread->regs.rax = (uint32_t)now;
    thread->regs.rdx = now >> 32;
}

long clock_sleep(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    bool chosen = call->number == __NR_clock_nanosleep;
    int clock = chosen ? (int)call->arg[0] : CLOCK_MONOTONIC;
    bool is_absolute = chosen && (call->arg[1] & TIMER_ABSTIME);
    size_t time = chosen ? 2 : 0, remainder = time + 1;
    if (kernel_has_taken_over(guest) || !clock_is_known(clock) || !call->arg[time])
        return is_absolute ? clock_forward_deadline(guest, call, clock, time) : forward(call);

    struct wait wait = {0};
    long result = clock_read_deadline(guest, clock, is_absolute, call->arg[time], &wait.deadline);
    if (result)
        return result;
    wait.deadline = larger(wait.deadline, clock_now(guest) + 1); // sleep(0) lets others run
    result = scheduler_wait(thread, wait);
    if (result != -EINTR || is_absolute || !call->arg[remainder])
        return result;
    struct timespec left = timespec_of(clock_time_left(thread));
    return copy_out(call->arg[remainder], &left, sizeof left) ? -EFAULT : result;
}
