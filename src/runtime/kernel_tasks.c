#include "runtime/kernel_tasks.h"

#include <linux/sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "runtime/client.h"
#include "runtime/fuzzer.h"
#include "runtime/guest.h"
#include "runtime/lock.h"

// What a child needs that shares its parent's memory.
struct new_thread {
    struct thread thread;
    struct task task;
    struct signal_actions actions; // used unless the handlers are shared too
    uint8_t client_room[CLIENT_ROOM_BYTES];
};

static long map_thread(const struct thread *parent)
{
    long address = sys(mmap, NULL, sizeof(struct new_thread), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (address >= 0) {
        struct thread *child = &((struct new_thread *)address)->thread;
        child->guest = parent->guest;
        child->actions = parent->actions;
    }
    return address;
}

static uint64_t stack_of(struct thread *thread)
{
    return (uint64_t)(thread->stack + sizeof thread->stack);
}

static void start_thread(struct thread *thread)
{
    thread_adopt(thread);
    signals_apply_mask(thread);
    resume_guest();
}

static long clone_sharing_memory(struct thread *parent, struct syscall *call)
{
    uint64_t flags = call->arg[0];
    long address = map_thread(parent);
    if (address < 0)
        return address;

    struct new_thread *block = (struct new_thread *)address;
    struct thread *child = &block->thread;
    child->regs = parent->regs;
    child->regs.rax = 0;
    child->regs.rsp = call->arg[1] ? call->arg[1] : parent->regs.rsp;
    child->resume = parent->resume;
    child->spill = parent->spill;
    child->target = parent->target;
    child->task = &block->task;
    block->task.signals = parent->task->signals;
    block->task.signals.held = 0;
    if (!(flags & CLONE_VFORK))
        block->task.signals.stack = (stack_t){.ss_flags = SS_DISABLE};
    block->actions = *parent->actions;
    child->actions = flags & CLONE_SIGHAND ? parent->actions : &block->actions;

    call->arg[1] = stack_of(child);
    NOTIFY_CLIENTS(before_clone, false);
    NOTIFY_CLIENTS(adopt, block->client_room, &child->client_state);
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
    if (result != 0)
        return result;
    thread->task->id = 0;
    if (call->arg[1])
        thread->regs.rsp = call->arg[1];
    return 0;
}

long kernel_tasks_clone(struct thread *thread, struct syscall *call)
{
    // No signal may find the child before it has its own %gs.
    uint64_t all = ~FAULT_SIGNALS;
    if (forward(&(struct syscall){__NR_rt_sigprocmask, {SIG_SETMASK, (uint64_t)&all, 0, 8}}))
        return SYSCALL_INTERRUPTED;
    long result = call->arg[0] & CLONE_VM ? clone_sharing_memory(thread, call)
                                          : clone_copying_memory(thread, call);
    signals_apply_mask(thread);
    return result;
}

// Taking over from the scheduler.

static void introduce(struct task *task)
{
    sys(prctl, PR_SET_NAME, task->name);
    sys(set_tid_address, task->cleared_id);
    signals_end_call_mask(&task->signals);
}

static void resume_thread(struct thread *thread)
{
    struct task *task = thread->task;
    thread_adopt(thread);
    thread_load(thread, task->saved);
    introduce(task);
    if (task->is_in_call && task->wait.must_not_repeat)
        thread->regs.rax = (uint64_t)task->wait.result;
    else if (task->is_in_call)
        thread_jump(thread, thread->regs.rcx - SYSCALL_INSTRUCTION_BYTES);
    lock(&thread->guest->starting_threads);
    unlock(&thread->guest->starting_threads);
    signals_apply_mask(thread);
    resume_guest();
}

void kernel_tasks_make_real(struct thread *thread)
{
    struct guest *guest = thread->guest;
    lock(&guest->starting_threads);
    thread->task->kernel_id = guest->worker_pid;
    introduce(thread->task);
    FOR_EACH_TASK (task, guest) {
        if (task == thread->task)
            continue;
        struct thread *child = (struct thread *)must(map_thread(thread), "map a thread");
        child->task = task;
        struct syscall call = {
            __NR_clone,
            {CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM,
             stack_of(child)}};
        task->kernel_id = (int)must(clone_thread(&call, child, resume_thread), "start a thread");
    }
}

void kernel_tasks_let_go(struct guest *guest)
{
    unlock(&guest->starting_threads);
}
