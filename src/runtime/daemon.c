#include "runtime/daemon.h"

#include <linux/sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/guest.h"
#include "runtime/search.h"
#include "runtime/syscalls.h"
#include "runtime/worker.h"

enum {
    LEAVES_WORK,
    DOES_MORE
};

// For the process that is not there: a pipe does not end while that has it open.
static void hold_pipes(struct guest *guest, uint64_t files)
{
    FOR_EACH_FILE (file, &guest->state.descriptors)
        if ((file->kind == FILE_PIPE || file->kind == FILE_SOCKET) &&
            (files >> (file - guest->state.descriptors.files) & 1))
            file->references++;
}

static void become_child(struct thread *thread, const struct syscall *call)
{
    struct guest *guest = thread->guest;
    struct task *task = thread->task;
    guest->is_daemon = true;
    guest->state.scheduler.first = task;
    guest->state.pending = NULL;
    for (struct timer *timer = guest->state.timers.first; timer; timer = timer->next)
        timer->deadline = timer->kind == TIMER_FILE ? timer->deadline : NEVER;
    hold_pipes(guest, SHARED->results.parents_files);
    task->next = NULL;
    task->id = guest->pid;
    if (call->arg[0] & CLONE_CHILD_SETTID)
        copy_out(call->arg[3], &task->id, sizeof task->id);
}

// The copy shares the offsets of the kernel's files. Returns in the copy too, and false there.
static bool parent_leaves_work(struct guest *guest)
{
    struct descriptors *all = &guest->state.descriptors;
    long offsets[MAX_FILES] = {0};
    FOR_EACH_FILE (file, all)
        offsets[file - all->files] =
            file->kind == FILE_KERNEL && file->offset >= 0 ? sys(lseek, file->fd, 0, SEEK_CUR) : -1;
    SHARED->results.parents_files = 0;
    long copy = sys(clone, 0);
    int status = -1;
    if ((guest->tries_parent = copy == 0) || copy < 0 || sys(wait4, copy, &status, __WALL) < 0)
        return false;
    FOR_EACH_FILE (file, all)
        if (offsets[file - all->files] >= 0)
            sys(lseek, file->fd, offsets[file - all->files], SEEK_SET);
    return status == W_EXITCODE(LEAVES_WORK, 0);
}

long daemon_fork(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    const uint64_t plain = CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID;
    if (!SHARED->setup.follows_daemon || (guest->tries_parent && !network_is_emulated()) ||
        !guest->entered || (call->arg[0] & ~plain) != SIGCHLD || call->arg[1])
        return worker_start(thread);
    if (!guest->tries_parent && parent_leaves_work(guest)) {
        become_child(thread, call);
        return 0;
    }
    if (!guest->tries_parent)
        return worker_start(thread);
    hold_pipes(guest, UINT64_MAX);
    guest->state.session.empty_looks = 0;
    FOR_EACH_FILE (file, &guest->state.descriptors) {
        if (file->kind == FILE_NETWORK)
            ((struct network_socket *)file->object)->is_awaited = false;
        if (file->kind == FILE_KERNEL && file->offset < 0 && file->fd <= STDERR_FILENO)
            file->kind = FILE_SINK;
    }
    return FIRST_THREAD_ID + guest->state.scheduler.created++;
}

void daemon_note_waiting(struct guest *guest, bool is_for_ever)
{
    const struct session *session = &guest->state.session;
    if (!guest->tries_parent || !network_is_emulated())
        return;
    if (session->empty_looks || (search_is_on() && search_is_done(guest)))
        sys(exit_group, DOES_MORE);
    if (!is_for_ever && session->stage != SESSION_DROPPED)
        return;
    FOR_EACH_FILE (file, &guest->state.descriptors)
        SHARED->results.parents_files |= (uint64_t)(file->kind != FILE_UNUSED)
                                         << (file - guest->state.descriptors.files);
    SHARED->results.search.left_waiting_parent = true;
    sys(exit_group, SHARED->setup.leaves_waiting_parent ? LEAVES_WORK : DOES_MORE);
}

void daemon_note_exit(const struct guest *guest, int status)
{
    if (guest->tries_parent)
        sys(exit_group, status ? DOES_MORE : LEAVES_WORK);
}

void daemon_note_other_work(const struct guest *guest)
{
    if (guest->tries_parent)
        sys(exit_group, DOES_MORE);
}

long daemon_await_child(struct thread *thread, const struct syscall *call)
{
    bool waits = !(call->arg[call->number == __NR_waitid ? 3 : 2] & WNOHANG);
    if (waits)
        daemon_note_waiting(thread->guest, true);
    if (waits || !network_is_emulated())
        daemon_note_other_work(thread->guest);
    return thread->guest->tries_parent ? 0 : -ECHILD;
}

// The process has led a group of its own from the start.
long daemon_leave_group(struct thread *thread, struct syscall *call)
{
    const struct guest *guest = thread->guest;
    bool is_setsid = call->number == __NR_setsid;
    int process = (int)call->arg[0], group = (int)call->arg[1];
    bool is_own = (!process || process == guest->pid) && (!group || group == guest->pid);
    if (kernel_has_taken_over(guest) || !guest->is_daemon || !(is_setsid || is_own))
        return syscalls_forward_unknown(thread, call);
    return is_setsid ? guest->pid : 0;
}
