#include "runtime/daemon.h"

#include <linux/sched.h>
#include <sys/wait.h>

#include "runtime/guest.h"
#include "runtime/syscalls.h"
#include "runtime/worker.h"

enum {
    ONLY_EXITS,
    DOES_MORE
};

static void become_child(struct thread *thread, const struct syscall *call)
{
    struct guest *guest = thread->guest;
    struct task *task = thread->task;
    guest->is_daemon = true;
    guest->state.scheduler.first = task;
    guest->state.pending = NULL;
    for (struct timer *timer = guest->state.timers.first; timer; timer = timer->next)
        timer->deadline = timer->kind == TIMER_FILE ? timer->deadline : NEVER;
    task->next = NULL;
    task->id = guest->pid;
    if (call->arg[0] & CLONE_CHILD_SETTID)
        copy_out(call->arg[3], &task->id, sizeof task->id);
}

long daemon_fork(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    const uint64_t plain = CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID;
    if (!SHARED->setup.follows_daemon || guest->tries_parent || !guest->entered ||
        (call->arg[0] & ~plain) != SIGCHLD || call->arg[1])
        return worker_start(thread);

    long copy = sys(clone, 0);
    if (copy == 0) {
        guest->tries_parent = true;
        return FIRST_THREAD_ID + guest->state.scheduler.created++;
    }
    int status = -1;
    if (copy < 0 || sys(wait4, copy, &status, __WALL) < 0 || status != W_EXITCODE(ONLY_EXITS, 0))
        return worker_start(thread);
    become_child(thread, call);
    return 0;
}

void daemon_note_exit(const struct guest *guest, int status)
{
    if (guest->tries_parent)
        sys(exit_group, status ? DOES_MORE : ONLY_EXITS);
}

void daemon_note_other_work(const struct guest *guest)
{
    if (guest->tries_parent)
        sys(exit_group, DOES_MORE);
}

long daemon_await_child(struct thread *thread)
{
    daemon_note_other_work(thread->guest);
    return -ECHILD;
}

// The process has led a group of its own from the start.
long daemon_leave_group(struct thread *thread, struct syscall *call)
{
    const struct guest *guest = thread->guest;
    bool is_setsid = call->number == __NR_setsid;
    if (guest->state.descriptors.released || !guest->is_daemon ||
        (!is_setsid && (call->arg[0] || call->arg[1])))
        return syscalls_forward_unknown(thread, call);
    return is_setsid ? guest->pid : 0;
}
