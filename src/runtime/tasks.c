#include "runtime/tasks.h"

#include <linux/sched.h>
#include <sys/mman.h>

#include "runtime/client.h"
#include "runtime/guest.h"
#include "runtime/syscalls.h"
#include "runtime/worker.h"

// What a child needs that shares its parent's memory.
struct new_thread {
    struct thread thread;
    struct signal_actions actions; // used unless the handlers are shared too
};

static void start_thread(struct thread *thread)
{
    thread_adopt(thread);
    NOTIFY_CLIENTS(adopt, thread);
    signals_apply_mask(thread);
    resume_guest();
}

static long clone_sharing_memory(struct thread *parent, struct syscall *call)
{
    uint64_t flags = call->arg[0];
    long address = sys(mmap, NULL, sizeof(struct new_thread), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (address < 0)
        return address;

    struct new_thread *block = (struct new_thread *)address;
    struct thread *child = &block->thread;
    child->regs = parent->regs;
    child->regs.rax = 0;
    child->regs.rsp = call->arg[1] ? call->arg[1] : parent->regs.rsp;
    child->resume = parent->resume;
    child->guest = parent->guest;
    child->signals = parent->signals;
    child->signals.held = 0;
    if (!(flags & CLONE_VFORK))
        child->signals.stack = (stack_t){.ss_flags = SS_DISABLE};
    block->actions = *parent->actions;
    child->actions = flags & CLONE_SIGHAND ? parent->actions : &block->actions;

    call->arg[1] = (uint64_t)(child->stack + sizeof child->stack);
    NOTIFY_CLIENTS(before_clone, false);
    long result = clone_thread(call, child, start_thread);
    if (result < 0 || (flags & CLONE_VFORK))
        sys(munmap, address, sizeof *block);
    return result;
}

static long clone_copying_memory(struct thread *thread, const struct syscall *call)
{
    NOTIFY_CLIENTS(before_clone, true);
    // The runtime goes on with its own stack; only the guest gets the new one.
    long result = sys(clone, call->arg[0], 0, call->arg[2], call->arg[3], call->arg[4]);
    NOTIFY_CLIENTS(after_fork);
    if (result == 0 && call->arg[1])
        thread->regs.rsp = call->arg[1];
    return result;
}

long tasks_clone(struct thread *thread, struct syscall *call)
{
    if (!thread->guest->running)
        return worker_start(thread);
    syscalls_lose_sight(thread->guest);
    if (call->number == __NR_fork)
        *call = (struct syscall){__NR_clone, {SIGCHLD}};
    if (call->number == __NR_vfork)
        *call = (struct syscall){__NR_clone, {CLONE_VM | CLONE_VFORK | SIGCHLD}};

    // No signal may find the child before it has its own %gs.
    uint64_t all = ~FAULT_SIGNALS;
    if (forward(&(struct syscall){__NR_rt_sigprocmask, {SIG_SETMASK, (uint64_t)&all, 0, 8}}))
        return SYSCALL_INTERRUPTED;
    long result = call->arg[0] & CLONE_VM ? clone_sharing_memory(thread, call)
                                          : clone_copying_memory(thread, call);
    signals_apply_mask(thread);
    return result;
}

long tasks_identify(struct thread *thread, struct syscall *call)
{
    const struct guest *guest = thread->guest;
    // Until it does something irreversible, the guest is one thread of one process.
    if (!guest->irreversible && call->number != __NR_getppid)
        return guest->pid;
    long id = forward(call);
    return id == guest->worker_pid ? guest->pid : id;
}

long tasks_signal(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    if (!guest->running)
        return worker_start(thread);
    guest->irreversible = true; // the signal may stay pending

    bool two_ids = call->number == __NR_tgkill || call->number == __NR_rt_tgsigqueueinfo;
    for (size_t i = 0; i <= two_ids; i++)
        if ((int)call->arg[i] == guest->pid)
            call->arg[i] = (uint64_t)guest->worker_pid;
    return forward(call);
}
