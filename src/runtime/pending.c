#include "runtime/pending.h"

#include <time.h>

#include "runtime/emulated.h"
#include "runtime/guest.h"
#include "runtime/release.h"
#include "runtime/syscalls.h"
#include "runtime/tasks.h"

#define STOP_SIGNALS                                                                               \
    (SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU))

enum {
    FIRST_REAL_TIME_SIGNAL = 32,
    MAX_QUEUED = 4096,
};

// As in the kernel, a signal for the process goes to the first thread that wants it.
static struct task *receiver_of(struct guest *guest, const struct pending_signal *signal)
{
    uint64_t bit = SIGNAL_BIT(signal->info.si_signo);
    FOR_EACH_TASK (task, guest)
        if ((!signal->target || signal->target == task) &&
            ((~task->signals.blocked | task->wait.signals) & bit))
            return task;
    return NULL;
}

static bool is_same(const struct pending_signal *earlier, const struct pending_signal *later)
{
    const siginfo_t *a = &earlier->info, *b = &later->info;
    if (a->si_code == SI_TIMER && b->si_code == SI_TIMER)
        return a->si_timerid == b->si_timerid;
    return earlier->target == later->target && a->si_signo == b->si_signo &&
           a->si_signo < FIRST_REAL_TIME_SIGNAL;
}

void pending_add(struct guest *guest, const struct task *target, const siginfo_t *info)
{
    struct pending_signal signal = {.target = target, .info = *info}, **end = &guest->state.pending;
    struct task *receiver = receiver_of(guest, &signal);
    int number = info->si_signo;
    if (receiver && !(receiver->signals.blocked & SIGNAL_BIT(number))) {
        if (signals_is_ignored(&guest->actions, number))
            return;
        if (!signals_has_handler(&guest->actions, number) && guest->running)
            signals_die(&guest->main_thread, number);
    }
    for (size_t count = 0; *end; end = &(*end)->next) {
        if (is_same(*end, &signal) || ++count == MAX_QUEUED) {
            if (info->si_code == SI_TIMER && (*end)->info.si_code == SI_TIMER)
                (*end)->info.si_overrun += 1 + info->si_overrun;
            return;
        }
    }
    *end = POOL_NEW(guest, struct pending_signal, NULL, target, *info);
    if (receiver)
        scheduler_wake(guest, receiver);
    emulated_note_signal(guest);
}

static bool is_for(const struct pending_signal *signal, const struct task *task)
{
    return !signal->target || signal->target == task;
}

uint64_t pending_set(const struct thread *thread)
{
    uint64_t set = 0;
    for (const struct pending_signal *signal = thread->guest->state.pending; signal;
         signal = signal->next)
        if (is_for(signal, thread->task))
            set |= SIGNAL_BIT(signal->info.si_signo);
    return set;
}

static void drop(struct guest *guest, struct pending_signal **link)
{
    struct pending_signal *signal = *link;
    *link = signal->next;
    POOL_DELETE(guest, signal);
}

// A thread's own come first, and the lowest number among equals.
static int rank_of(const struct pending_signal *signal)
{
    return signal->info.si_signo + (signal->target ? 0 : SIGNAL_COUNT);
}

bool pending_take(struct thread *thread, uint64_t wanted, siginfo_t *info)
{
    struct pending_signal **link = NULL;
    for (struct pending_signal **at = &thread->guest->state.pending; *at; at = &(*at)->next)
        if (is_for(*at, thread->task) && (wanted & SIGNAL_BIT((*at)->info.si_signo)) &&
            (!link || rank_of(*at) < rank_of(*link)))
            link = at;
    if (!link)
        return false;
    *info = (*link)->info;
    drop(thread->guest, link);
    if (info->si_code == SI_TIMER)
        timers_note_overrun(thread->guest, info->si_timerid, info->si_overrun);
    return true;
}

void pending_discard(struct guest *guest, uint64_t set, const struct task *target)
{
    for (struct pending_signal **link = &guest->state.pending; *link;) {
        if ((set & SIGNAL_BIT((*link)->info.si_signo)) && (!target || (*link)->target == target))
            drop(guest, link);
        else
            link = &(*link)->next;
    }
}

// Gives 0 if there is none. Another thread may have become the one to take a signal, and is woken.
static int next_signal(struct thread *thread)
{
    struct guest *guest = thread->guest;
    uint64_t set = 0;
    for (struct pending_signal **link = &guest->state.pending; *link;) {
        int number = (*link)->info.si_signo;
        struct task *receiver = receiver_of(guest, *link);
        bool is_open = receiver && !(receiver->signals.blocked & SIGNAL_BIT(number));
        if (is_open && signals_is_ignored(&guest->actions, number)) {
            drop(guest, link);
            continue;
        }
        if (receiver == thread->task && is_open)
            set |= SIGNAL_BIT(number);
        else if (receiver && receiver->is_waiting)
            scheduler_wake(guest, receiver);
        link = &(*link)->next;
    }
    return __builtin_ffsl((long)set);
}

const struct signal_action *pending_next_action(struct thread *thread)
{
    int number = next_signal(thread);
    return number ? &thread->actions->of[number] : NULL;
}

void pending_deliver(struct thread *thread)
{
    int number = thread->guest->state.pending && !thread->step ? next_signal(thread) : 0;
    if (!number)
        return;
    pending_take(thread, SIGNAL_BIT(number), &thread->pending);
    if (!signals_has_handler(thread->actions, number))
        signals_die(thread, number);
    thread->step = TRAP_FLAG;
}

void pending_name_sender(const struct guest *guest, siginfo_t *info)
{
    if ((info->si_code == SI_USER || info->si_code == SI_TKILL) &&
        info->si_pid == guest->worker_pid)
        info->si_pid = guest->pid;
}

// The kernel lets only a thread itself forge the codes of kill and tkill, or its own.
void pending_release(struct guest *guest)
{
    long pid = sys(getpid);
    for (struct pending_signal *signal = guest->state.pending; signal; signal = signal->next) {
        int number = signal->info.si_signo, id = signal->target ? signal->target->kernel_id : 0;
        if (id && sys(rt_tgsigqueueinfo, pid, id, number, &signal->info) < 0)
            sys(tgkill, pid, id, number);
        else if (!id)
            sys(rt_sigqueueinfo, pid, number, &signal->info);
    }
    guest->state.pending = NULL;
}

// Sending.

static const struct sender {
    long number;
    int process, thread, signal, info; // the indices of its arguments, or -1
} senders[] = {
    {__NR_kill, 0, -1, 1, -1},
    {__NR_tkill, -1, 0, 1, -1},
    {__NR_tgkill, 0, 1, 2, -1},
    {__NR_rt_sigqueueinfo, 0, -1, 1, 2},
    {__NR_rt_tgsigqueueinfo, 0, 1, 2, 3},
};

static long send_by_kernel(struct thread *thread, struct syscall *call, struct sender sender)
{
    struct guest *guest = thread->guest;
    if (call->arg[sender.signal] && !kernel_has_taken_over(guest)) {
        if (!guest->running)
            return syscalls_forward_unknown(thread, call);
        release_to_kernel(guest);
    }
    if (sender.process >= 0 && (int)call->arg[sender.process] == guest->pid)
        call->arg[sender.process] = (uint64_t)guest->worker_pid;
    if (sender.thread >= 0)
        call->arg[sender.thread] = (uint64_t)tasks_kernel_id(guest, (int)call->arg[sender.thread]);
    return forward(call);
}

long pending_send(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    const struct sender *sender = senders;
    while (sender->number != call->number)
        sender++;
    int number = (int)call->arg[sender->signal];
    int pid = sender->process < 0 ? guest->pid : (int)call->arg[sender->process];
    int id = sender->thread < 0 ? guest->pid : (int)call->arg[sender->thread];
    if (number < 0 || number > SIGNAL_COUNT)
        return -EINVAL;
    if (kernel_has_taken_over(guest) || (pid != guest->pid && (pid || call->number != __NR_kill)) ||
        (id != guest->pid && id < FIRST_THREAD_ID) ||
        (number && (STOP_SIGNALS & SIGNAL_BIT(number))))
        return send_by_kernel(thread, call, *sender);

    const struct task *target = sender->thread < 0 ? NULL : scheduler_find(guest, id);
    if (sender->thread >= 0 && !target)
        return -ESRCH;
    siginfo_t info = {.si_code = target ? SI_TKILL : SI_USER};
    info.si_pid = guest->pid;
    info.si_uid = (uid_t)sys(getuid);
    if (sender->info >= 0 && copy_in(&info, call->arg[sender->info], sizeof info))
        return -EFAULT;
    info.si_signo = number;
    if (number)
        pending_add(guest, target, &info);
    return 0;
}

// Waiting.

long pending_suspend(struct thread *thread, struct syscall *call)
{
    if (kernel_has_taken_over(thread->guest))
        return forward(call);
    long failure =
        call->number == __NR_pause ? 0 : signals_set_call_mask(thread, call->arg[0], call->arg[1]);
    return failure ? failure : scheduler_wait(thread, (struct wait){.deadline = NEVER});
}

long pending_await(struct thread *thread, struct syscall *call)
{
    siginfo_t info;
    if (kernel_has_taken_over(thread->guest)) {
        long number = forward(call);
        if (number > 0 && call->arg[1])
            pending_name_sender(thread->guest, (siginfo_t *)call->arg[1]);
        return number;
    }
    struct wait wait = {.late_result = -EAGAIN};
    if (call->arg[3] != sizeof wait.signals)
        return -EINVAL;
    long failure =
        clock_read_deadline(thread->guest, CLOCK_MONOTONIC, false, call->arg[2], &wait.deadline);
    if (failure || copy_in(&wait.signals, call->arg[0], sizeof wait.signals))
        return failure ? failure : -EFAULT;
    if (!pending_take(thread, wait.signals, &info))
        return scheduler_wait(thread, wait);
    return call->arg[1] && copy_out(call->arg[1], &info, sizeof info) ? -EFAULT : info.si_signo;
}
