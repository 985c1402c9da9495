#include "runtime/tasks.h"

#include <linux/sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "runtime/client.h"
#include "runtime/daemon.h"
#include "runtime/futexes.h"
#include "runtime/guest.h"
#include "runtime/kernel_tasks.h"
#include "runtime/syscalls.h"
#include "runtime/worker.h"

enum {
    THREAD_FLAGS = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD,
    OPTIONAL_FLAGS = CLONE_SYSVSEM | CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_SETTID |
                     CLONE_CHILD_CLEARTID | CLONE_DETACHED | CSIGNAL,
    MAX_THREADS = 256, // more are the kernel's, and so count against the sandbox's limit
};

static size_t count_tasks(struct guest *guest)
{
    size_t count = 0;
    FOR_EACH_TASK (task, guest)
        count++;
    return count;
}

// clone(flags, stack, parent's copy of the id, child's copy, thread pointer)
static long add_thread(struct thread *thread, const struct syscall *call)
{
    uint64_t flags = call->arg[0];
    NOTIFY_CLIENTS(before_clone, false);
    struct task *task = scheduler_add(thread);
    task->signals =
        (struct thread_signals){thread->task->signals.blocked, .stack.ss_flags = SS_DISABLE};
    memcpy(task->name, thread->task->name, sizeof task->name);
    task->cleared_id = flags & CLONE_CHILD_CLEARTID ? call->arg[3] : 0;
    if (flags & CLONE_PARENT_SETTID)
        copy_out(call->arg[2], &task->id, sizeof task->id);
    if (flags & CLONE_CHILD_SETTID)
        copy_out(call->arg[3], &task->id, sizeof task->id);

    struct saved_thread *saved = task->saved;
    saved->regs.rax = 0;
    saved->regs.rsp = call->arg[1] ? call->arg[1] : saved->regs.rsp;
    saved->fs_base = flags & CLONE_SETTLS ? call->arg[4] : saved->fs_base;
    if (SHARED->setup.clients & CLIENT_BIT(CLIENT_HEAPCHECK)) {
        task->client_room = pool_take(thread->guest, CLIENT_ROOM_BYTES);
        NOTIFY_CLIENTS(adopt, task->client_room, &saved->client_state);
    }
    return task->id;
}

long tasks_clone(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    if (call->number == __NR_fork)
        *call = (struct syscall){__NR_clone, {SIGCHLD}};
    if (call->number == __NR_vfork)
        *call = (struct syscall){__NR_clone, {CLONE_VM | CLONE_VFORK | SIGCHLD}};
    if (thread->step)
        return SYSCALL_INTERRUPTED;
    if (!kernel_has_taken_over(guest) &&
        (call->arg[0] & ~(uint64_t)OPTIONAL_FLAGS) == THREAD_FLAGS &&
        count_tasks(guest) < MAX_THREADS)
        return add_thread(thread, call);
    if (!guest->running)
        return daemon_fork(thread, call);
    SHARED->results.notes.had_children |= !(call->arg[0] & CLONE_THREAD);
    syscalls_lose_sight(guest);
    return kernel_tasks_clone(thread, call);
}

long tasks_exit(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    struct task *task = thread->task;
    if (thread->step)
        return SYSCALL_INTERRUPTED;
    if (task->id)
        futexes_note_exit(thread);
    if (kernel_has_taken_over(guest) || !guest->state.scheduler.first->next)
        return worker_exit(thread, call);
    pending_discard(guest, -1UL, task);
    if (task->client_room)
        pool_give(guest, task->client_room, CLIENT_ROOM_BYTES);
    return scheduler_remove(thread);
}

long tasks_identify(struct thread *thread, struct syscall *call)
{
    const struct guest *guest = thread->guest;
    if (call->number == __NR_gettid && thread->task->id)
        return thread->task->id;
    if (call->number == __NR_getpid && !kernel_has_taken_over(guest))
        return guest->pid;
    long id = forward(call);
    return id == guest->worker_pid ? guest->pid : id;
}

int tasks_kernel_id(struct guest *guest, int id)
{
    const struct task *task = id ? scheduler_find(guest, id) : NULL;
    if (task && !kernel_has_taken_over(guest))
        return guest->worker_pid;
    return task ? task->kernel_id : id == guest->pid ? guest->worker_pid : id;
}

// The kernel could not tell which robust mutexes a thread holds by an id of ours.
long tasks_register(struct thread *thread, struct syscall *call)
{
    struct task *task = thread->task;
    if (!task->id)
        return forward(call);
    if (call->number == __NR_set_robust_list) {
        task->robust_list = call->arg[0];
        return 0;
    }
    task->cleared_id = call->arg[0];
    return kernel_has_taken_over(thread->guest) && forward(call) < 0 ? SYSCALL_INTERRUPTED
                                                                     : task->id;
}

static uint64_t *id_argument(struct syscall *call)
{
    return &call->arg[call->number == __NR_getpriority || call->number == __NR_setpriority];
}

long tasks_get_scheduling(struct thread *thread, struct syscall *call)
{
    *id_argument(call) = (uint64_t)tasks_kernel_id(thread->guest, (int)*id_argument(call));
    return forward(call);
}

// The scheduler's threads have neither cores nor priorities.
long tasks_set_scheduling(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    int id = (int)*id_argument(call);
    bool is_ours = (call->number != __NR_setpriority || (int)call->arg[0] == PRIO_PROCESS) &&
                   (!id || scheduler_find(guest, id));
    if (is_ours && !kernel_has_taken_over(guest))
        return 0;
    if (is_ours)
        *id_argument(call) = (uint64_t)tasks_kernel_id(guest, id);
    return syscalls_forward_unknown(thread, call);
}

// The first thread's name is the process's too.
long tasks_name(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    char *name = thread->task->name;
    if (kernel_has_taken_over(guest))
        return forward(call);
    if ((int)call->arg[0] == PR_GET_NAME)
        return copy_out(call->arg[1], name, TASK_NAME_BYTES);
    char wanted[TASK_NAME_BYTES] = "";
    for (size_t i = 0; i < sizeof wanted - 1 && (!i || wanted[i - 1]); i++)
        if (copy_in(&wanted[i], call->arg[1] + i, 1))
            return -EFAULT;
    memcpy(name, wanted, sizeof wanted);
    if (thread->task != &guest->state.main_task)
        return 0;
    guest->state.renamed = true;
    return forward(call);
}

long tasks_await_child(struct thread *thread, struct syscall *call)
{
    return kernel_has_taken_over(thread->guest) ? forward(call) : daemon_await_child(thread, call);
}
