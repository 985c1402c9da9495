#include "runtime/signals.h"

#include <sys/prctl.h>

#include "runtime/client.h"
#include "runtime/daemon.h"
#include "runtime/delivery.h"
#include "runtime/guest.h"
#include "runtime/worker.h"

enum {
    KERNEL_SA_RESTORER = 0x04000000,
    KERNEL_MINSIGSTKSZ = 2048,
};

#define UNBLOCKABLE (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))

static void install(int number, struct signal_action action)
{
    // The kernel may not know that the guest blocks SIGPIPE.
    bool is_watched = (CRASH_SIGNALS & SIGNAL_BIT(number)) ||
                      (number == SIGPIPE && action.handler == (uint64_t)SIG_DFL);
    if (is_watched || action.handler > (uint64_t)SIG_IGN) {
        action.handler = (uint64_t)delivery_catch;
        action.flags &= SA_RESTART | SA_NOCLDSTOP | SA_NOCLDWAIT;
        action.flags |= SA_SIGINFO | SA_ONSTACK | KERNEL_SA_RESTORER;
        // Building a frame may itself fault.
        if (FAULT_SIGNALS & SIGNAL_BIT(number))
            action.flags |= SA_NODEFER;
        action.restorer = (uint64_t)return_from_signal;
        action.mask = ~FAULT_SIGNALS;
    }
    sys(rt_sigaction, number, &action, NULL, sizeof action.mask);
}

void signals_open(struct thread *thread)
{
    thread->task->signals.stack.ss_flags = SS_DISABLE;
    sys(rt_sigprocmask, SIG_BLOCK, NULL, &thread->task->signals.blocked, sizeof(uint64_t));
    for (int number = 1; number <= SIGNAL_COUNT; number++) {
        struct signal_action *action = &thread->actions->of[number];
        sys(rt_sigaction, number, NULL, action, sizeof action->mask);
        install(number, *action);
    }
    signals_apply_mask(thread);
}

bool signals_has_handler(const struct signal_actions *actions, int number)
{
    return actions->of[number].handler > (uint64_t)SIG_IGN;
}

bool signals_is_ignored(const struct signal_actions *actions, int number)
{
    const uint64_t by_default =
        SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH);
    uint64_t handler = actions->of[number].handler;
    return handler == (uint64_t)SIG_IGN ||
           (handler == (uint64_t)SIG_DFL && (by_default & SIGNAL_BIT(number)));
}

uint64_t signals_kernel_mask(const struct thread *thread)
{
    return kernel_has_taken_over(thread->guest) ? thread->task->signals.blocked & ~FAULT_SIGNALS
                                                : 0;
}

void signals_apply_mask(const struct thread *thread)
{
    uint64_t mask = signals_kernel_mask(thread);
    sys(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

// In a campaign's run, only the kernel's own signals come from outside until it takes over.
static bool kernel_must_know(const struct guest *guest, int number)
{
    return !guest->running || kernel_has_taken_over(guest) || SHARED->setup.show_output ||
           number == SIGPIPE || number == SIGXFSZ || number == SIGIO;
}

void signals_set_action(struct thread *thread, int number, struct signal_action action)
{
    if (__builtin_memcmp(&thread->actions->of[number], &action, sizeof action) == 0)
        return;
    thread->actions->of[number] = action;
    thread->actions->changed |= SIGNAL_BIT(number);
    if (kernel_must_know(thread->guest, number))
        install(number, action);
}

void signals_release(const struct thread *thread)
{
    for (uint64_t changed = thread->actions->changed; changed; changed &= changed - 1) {
        int number = __builtin_ctzl(changed) + 1;
        install(number, thread->actions->of[number]);
    }
}

void signals_restore(struct thread *thread)
{
    const struct snapshot *snapshot = &thread->guest->snapshot;
    for (uint64_t changed = thread->actions->changed; changed; changed &= changed - 1) {
        int number = __builtin_ctzl(changed) + 1;
        signals_set_action(thread, number, snapshot->actions.of[number]);
    }
    thread->actions->changed = 0;
}

long signals_action(struct thread *thread, struct syscall *call)
{
    int number = (int)call->arg[0];
    if (number < 1 || number > SIGNAL_COUNT || call->arg[3] != sizeof(uint64_t))
        return -EINVAL;
    struct signal_action old = thread->actions->of[number], action;
    if (call->arg[1]) {
        if (copy_in(&action, call->arg[1], sizeof action))
            return -EFAULT;
        if (UNBLOCKABLE & SIGNAL_BIT(number))
            return -EINVAL;
        action.mask &= ~UNBLOCKABLE;
        signals_set_action(thread, number, action);
        if (signals_is_ignored(thread->actions, number))
            pending_discard(thread->guest, SIGNAL_BIT(number), NULL);
    }
    return call->arg[2] ? copy_out(call->arg[2], &old, sizeof old) : 0;
}

long signals_block(struct thread *thread, uint64_t blocked)
{
    // Through forward, which refuses while a signal waits: the mask then holds all others back.
    uint64_t mask = blocked & ~FAULT_SIGNALS;
    struct syscall call = {__NR_rt_sigprocmask, {SIG_SETMASK, (uint64_t)&mask, 0, sizeof mask}};
    if (kernel_has_taken_over(thread->guest) ? forward(&call) != 0 : thread->step != 0)
        return SYSCALL_INTERRUPTED;
    thread->task->signals.blocked = blocked & ~UNBLOCKABLE;

    uint64_t freed = thread->task->signals.held & ~blocked;
    if (freed && !thread->step) {
        int number = __builtin_ctzl(freed) + 1;
        thread->task->signals.held &= ~SIGNAL_BIT(number);
        sys(tkill, sys(gettid), number);
    }
    return 0;
}

long signals_set_call_mask(struct thread *thread, uint64_t address, uint64_t size)
{
    struct thread_signals *signals = &thread->task->signals;
    uint64_t mask;
    if (size != sizeof mask || copy_in(&mask, address, sizeof mask))
        return size != sizeof mask ? -EINVAL : -EFAULT;
    if (!signals->has_call_mask)
        signals->blocked_after_call = signals->blocked;
    signals->has_call_mask = true;
    signals->blocked = mask & ~UNBLOCKABLE;
    return 0;
}

void signals_end_call_mask(struct thread_signals *signals)
{
    if (signals->has_call_mask)
        signals->blocked = signals->blocked_after_call;
    signals->has_call_mask = false;
}

long signals_pending(struct thread *thread, struct syscall *call)
{
    uint64_t pending = 0;
    if (call->arg[1] > sizeof pending)
        return -EINVAL;
    if (kernel_has_taken_over(thread->guest))
        sys(rt_sigpending, &pending, sizeof pending);
    pending |= thread->task->signals.held | (pending_set(thread) & thread->task->signals.blocked);
    return copy_out(call->arg[0], &pending, call->arg[1]);
}

long signals_mask(struct thread *thread, struct syscall *call)
{
    uint64_t old = thread->task->signals.blocked, set;
    uint32_t how = (uint32_t)call->arg[0];
    if (call->arg[3] != sizeof set)
        return -EINVAL;
    if (call->arg[1]) {
        if (copy_in(&set, call->arg[1], sizeof set))
            return -EFAULT;
        const uint64_t masks[] = {
            [SIG_BLOCK] = old | set, [SIG_UNBLOCK] = old & ~set, [SIG_SETMASK] = set};
        long result = how < COUNT_OF(masks) ? signals_block(thread, masks[how]) : -EINVAL;
        if (result)
            return result;
    }
    return call->arg[2] ? copy_out(call->arg[2], &old, sizeof old) : 0;
}

stack_t signals_stack_at(const struct thread *thread, uint64_t rsp)
{
    stack_t stack = thread->task->signals.stack;
    if (rsp > (uint64_t)stack.ss_sp && rsp - (uint64_t)stack.ss_sp <= stack.ss_size)
        stack.ss_flags = SS_ONSTACK;
    return stack;
}

long signals_stack(struct thread *thread, struct syscall *call)
{
    stack_t old = signals_stack_at(thread, thread->regs.rsp), stack;
    if (call->arg[0]) {
        if (copy_in(&stack, call->arg[0], sizeof stack))
            return -EFAULT;
        if (old.ss_flags == SS_ONSTACK)
            return -EPERM;
        if (stack.ss_flags & SS_DISABLE)
            thread->task->signals.stack = (stack_t){.ss_flags = SS_DISABLE};
        else if (stack.ss_size < KERNEL_MINSIGSTKSZ)
            return -ENOMEM;
        else
            thread->task->signals.stack = (stack_t){.ss_sp = stack.ss_sp, .ss_size = stack.ss_size};
    }
    return call->arg[1] ? copy_out(call->arg[1], &old, sizeof old) : 0;
}

void signals_die(struct thread *thread, int number)
{
    // A target that dies before it looks at its input dies so in every run.
    if (!thread->guest->running && thread->guest->entered)
        worker_start_now(thread);

    daemon_note_other_work(thread->guest);

    uint64_t bit = SIGNAL_BIT(number);
    NOTIFY_CLIENTS(signalled, thread, &(siginfo_t){.si_signo = number}, NULL);
    if (CRASH_SIGNALS & bit)
        SHARED->results.notes.crash_signal = (uint8_t)number; // in case this is only a child
    sys(prctl, PR_SET_DUMPABLE, 0);
    sys(rt_sigaction, number, &(struct signal_action){0}, NULL, sizeof bit);
    sys(rt_sigprocmask, SIG_UNBLOCK, &bit, NULL, sizeof bit);
    sys(tkill, sys(gettid), number);
    for (;;)
        sys(exit_group, 128 + number);
}
