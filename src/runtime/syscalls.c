#include "runtime/syscalls.h"

#include <sys/prctl.h>
#include <sys/resource.h>

#include "abi/driver.h"
#include "runtime/arguments.h"
#include "runtime/client.h"
#include "runtime/cpu.h"
#include "runtime/daemon.h"
#include "runtime/delivery.h"
#include "runtime/driver_requests.h"
#include "runtime/emulated.h"
#include "runtime/epoll.h"
#include "runtime/event_files.h"
#include "runtime/exec.h"
#include "runtime/futexes.h"
#include "runtime/guest.h"
#include "runtime/input.h"
#include "runtime/network_messages.h"
#include "runtime/paths.h"
#include "runtime/pipes.h"
#include "runtime/polls.h"
#include "runtime/randomness.h"
#include "runtime/release.h"
#include "runtime/sockets.h"
#include "runtime/tasks.h"
#include "runtime/worker.h"

enum {
    NR_MAP_SHADOW_STACK = 453, // from Linux 6.6
};

typedef long handler(struct thread *thread, struct syscall *call);

void syscalls_lose_sight(struct guest *guest)
{
    release_to_kernel(guest);
    SHARED->results.notes.read_input = true;
}

long syscalls_forward_unknown(struct thread *thread, struct syscall *call)
{
    if (!thread->guest->running)
        return worker_start(thread);
    release_to_kernel(thread->guest);
    return forward(call);
}

long syscalls_forward_lasting(struct thread *thread, struct syscall *call)
{
    slowdowns_need_fork(thread->guest, SLOWDOWN_CALL);
    return forward(call);
}

// Leaves nothing behind in the kernel.
static long harmless(struct thread *thread, struct syscall *call)
{
    (void)thread;
    return forward(call);
}

// Changes a file that the guest has open.
static long modifies_file(struct thread *thread, struct syscall *call)
{
    if (is_emulated(descriptors_file(thread->guest, call->arg[0])))
        return descriptors_forward(thread, call);
    if (!thread->guest->running)
        return worker_start(thread);
    SHARED->results.notes.wrote_files = true;
    return descriptors_forward(thread, call);
}

static long serve_fchdir(struct thread *thread, struct syscall *call)
{
    long result = descriptors_forward(thread, call);
    if (result == 0)
        paths_note_directory(thread->guest);
    return result;
}

// Libraries fall back to an older call, which we do follow, or do without.
static long unavailable(struct thread *thread, struct syscall *call)
{
    (void)thread, (void)call;
    return -ENOSYS;
}

// Locking memory would keep us from discarding it, and a seccomp filter from our own calls.
static long granted(struct thread *thread, struct syscall *call)
{
    (void)thread, (void)call;
    return 0;
}

// Servers watch their configuration, which nothing changes.
static long serve_inotify_init(struct thread *thread, struct syscall *call)
{
    if (!network_is_emulated() || !emulated_have_room(thread->guest, 1))
        return syscalls_forward_unknown(thread, call);
    return descriptors_add_quiet(thread->guest, call,
                                 call->number == __NR_inotify_init1 ? (int)call->arg[0] : 0);
}

static long serve_prctl(struct thread *thread, struct syscall *call)
{
    switch ((int)call->arg[0]) {
    case PR_GET_NAME:
    case PR_SET_NAME:
        return tasks_name(thread, call);
    case PR_CAP_AMBIENT:
        return call->arg[1] == PR_CAP_AMBIENT_IS_SET ? forward(call) : identity_grant(thread, call);
    case PR_CAPBSET_DROP:
    case PR_SET_SECUREBITS:
        return identity_grant(thread, call);
    case PR_CAPBSET_READ:
    case PR_GET_SECUREBITS:
    case PR_GET_KEEPCAPS:
    case PR_GET_PDEATHSIG:
    case PR_GET_DUMPABLE:
    case PR_GET_NO_NEW_PRIVS:
    case PR_GET_SECCOMP:
    case PR_GET_TIMERSLACK:
    case PR_GET_THP_DISABLE:
        return forward(call);
    case PR_SET_SECCOMP:
    case PR_SET_DUMPABLE:
    case PR_SET_NO_NEW_PRIVS:
    case PR_SET_KEEPCAPS:
    case PR_SET_VMA:
    case PR_SET_TIMERSLACK:
    case PR_SET_THP_DISABLE:
        return 0;
    default:
        return syscalls_forward_unknown(thread, call);
    }
}

// The hard limit on descriptors is never lowered, since the runtime needs some of its own.
static long serve_limit(struct thread *thread, struct syscall *call)
{
    uint64_t *resource = &call->arg[call->number == __NR_prlimit64], *address = resource + 1;
    struct rlimit wanted, old = {0};
    if (!*address)
        return forward(call);
    if ((int)*resource != RLIMIT_NOFILE || copy_in(&wanted, *address, sizeof wanted) ||
        wanted.rlim_cur > wanted.rlim_max)
        return syscalls_forward_lasting(thread, call);
    sys(getrlimit, RLIMIT_NOFILE, &old);
    wanted.rlim_max = larger(wanted.rlim_max, old.rlim_max);
    *address = (uint64_t)&wanted;
    return syscalls_forward_lasting(thread, call);
}

// The kernel cannot see a translated sequence to restart it, and would only dirty the thread's
// page. This says that the thread is on core 0, as rdpid does.
static long serve_rseq(struct thread *thread, struct syscall *call)
{
    (void)thread;
    return copy_out(call->arg[0], &(uint64_t){0}, sizeof(uint64_t));
}

static long serve_umask(struct thread *thread, struct syscall *call)
{
    thread->guest->state.umask = call->arg[0] & 0777;
    return sys(umask, call->arg[0]);
}

static handler *const handlers[] = {
    [__NR_exit] = tasks_exit,
    [__NR_exit_group] = worker_exit,

    [__NR_read] = input_read,
    [__NR_pread64] = input_read,
    [__NR_readv] = input_read,
    [__NR_write] = input_write,
    [__NR_writev] = input_write,
    [__NR_lseek] = input_lseek,
    [__NR_ioctl] = input_ioctl,
    [__NR_fadvise64] = input_fadvise,
    [__NR_fstat] = input_fstat,

    [__NR_close] = descriptors_close,
    [__NR_close_range] = descriptors_close_range,
    [__NR_dup] = descriptors_dup,
    [__NR_dup2] = descriptors_dup,
    [__NR_dup3] = descriptors_dup,
    [__NR_fcntl] = descriptors_fcntl,
    [__NR_flock] = descriptors_flock,
    [__NR_fchdir] = serve_fchdir,
    [__NR_preadv] = descriptors_forward,
    [__NR_pwrite64] = descriptors_forward,
    [__NR_pwritev] = descriptors_forward,
    [__NR_getdents64] = descriptors_forward,
    [__NR_fstatfs] = descriptors_forward,
    [__NR_fgetxattr] = descriptors_forward,
    [__NR_flistxattr] = descriptors_forward,
    [__NR_fsync] = descriptors_forward,
    [__NR_fdatasync] = descriptors_forward,
    [__NR_ftruncate] = modifies_file,
    [__NR_fallocate] = modifies_file,
    [__NR_fchmod] = modifies_file,
    [__NR_fchown] = modifies_file,

    [__NR_pipe] = pipes_create,
    [__NR_pipe2] = pipes_create,
    [__NR_eventfd] = event_files_create_counter,
    [__NR_eventfd2] = event_files_create_counter,
    [__NR_timerfd_create] = event_files_create_timer,
    [__NR_timerfd_settime] = event_files_serve_timer,
    [__NR_timerfd_gettime] = event_files_serve_timer,
    [__NR_signalfd] = event_files_watch_signals,
    [__NR_signalfd4] = event_files_watch_signals,

    [__NR_socket] = sockets_create,
    [__NR_socketpair] = sockets_create,
    [__NR_connect] = sockets_serve,
    [__NR_bind] = sockets_serve,
    [__NR_listen] = sockets_serve,
    [__NR_accept] = sockets_serve,
    [__NR_accept4] = sockets_serve,
    [__NR_sendto] = sockets_serve,
    [__NR_recvfrom] = sockets_serve,
    [__NR_sendmsg] = sockets_serve,
    [__NR_recvmsg] = sockets_serve,
    [__NR_shutdown] = sockets_serve,
    [__NR_getpeername] = sockets_serve,
    [__NR_getsockname] = sockets_serve,
    [__NR_setsockopt] = sockets_serve,
    [__NR_getsockopt] = sockets_serve,
    [__NR_sendmmsg] = sockets_serve,
    [__NR_recvmmsg] = sockets_serve,
    [__NR_sendfile] = network_messages_send_file,
    [__NR_inotify_init] = serve_inotify_init,
    [__NR_inotify_init1] = serve_inotify_init,
    [__NR_inotify_add_watch] = descriptors_forward,
    [__NR_inotify_rm_watch] = descriptors_forward,

    [__NR_poll] = polls_poll,
    [__NR_ppoll] = polls_poll,
    [__NR_select] = polls_select,
    [__NR_pselect6] = polls_select,
    [__NR_epoll_create] = epoll_serve_create,
    [__NR_epoll_create1] = epoll_serve_create,
    [__NR_epoll_ctl] = epoll_serve_control,
    [__NR_epoll_wait] = epoll_serve_wait,
    [__NR_epoll_pwait] = epoll_serve_wait,
    [__NR_epoll_pwait2] = epoll_serve_wait,

    [__NR_brk] = heap_brk,
    [__NR_mmap] = memory_mmap,
    [__NR_munmap] = memory_change,
    [__NR_mremap] = memory_change,
    [__NR_mprotect] = memory_change,
    [__NR_madvise] = memory_change,
    [__NR_mlock] = granted,
    [__NR_mlock2] = granted,
    [__NR_munlock] = granted,
    [__NR_mlockall] = granted,
    [__NR_munlockall] = granted,

    [__NR_rt_sigaction] = signals_action,
    [__NR_rt_sigprocmask] = signals_mask,
    [__NR_rt_sigpending] = signals_pending,
    [__NR_sigaltstack] = signals_stack,
    [__NR_rt_sigreturn] = delivery_return,
    [__NR_kill] = pending_send,
    [__NR_tkill] = pending_send,
    [__NR_tgkill] = pending_send,
    [__NR_rt_sigqueueinfo] = pending_send,
    [__NR_rt_tgsigqueueinfo] = pending_send,
    [__NR_pause] = pending_suspend,
    [__NR_rt_sigsuspend] = pending_suspend,
    [__NR_rt_sigtimedwait] = pending_await,

    [__NR_time] = clock_tell,
    [__NR_gettimeofday] = clock_tell,
    [__NR_clock_gettime] = clock_tell,
    [__NR_getrusage] = clock_usage,
    [__NR_times] = clock_ticks,
    [__NR_nanosleep] = clock_sleep,
    [__NR_clock_nanosleep] = clock_sleep,
    [__NR_alarm] = timers_serve_interval,
    [__NR_getitimer] = timers_serve_interval,
    [__NR_setitimer] = timers_serve_interval,
    [__NR_timer_create] = timers_create,
    [__NR_timer_settime] = timers_serve_posix,
    [__NR_timer_gettime] = timers_serve_posix,
    [__NR_timer_getoverrun] = timers_serve_posix,
    [__NR_timer_delete] = timers_serve_posix,

    [__NR_execve] = exec_execve,
    [__NR_execveat] = exec_execveat,
    [__NR_clone] = tasks_clone,
    [__NR_fork] = tasks_clone,
    [__NR_vfork] = tasks_clone,
    [__NR_getpid] = tasks_identify,
    [__NR_gettid] = tasks_identify,
    [__NR_getppid] = tasks_identify,
    [__NR_set_tid_address] = tasks_register,
    [__NR_set_robust_list] = tasks_register,
    [__NR_getpriority] = tasks_get_scheduling,
    [__NR_sched_getaffinity] = tasks_get_scheduling,
    [__NR_sched_getparam] = tasks_get_scheduling,
    [__NR_sched_getscheduler] = tasks_get_scheduling,
    [__NR_setpriority] = tasks_set_scheduling,
    [__NR_sched_setaffinity] = tasks_set_scheduling,
    [__NR_sched_setparam] = tasks_set_scheduling,
    [__NR_sched_setscheduler] = tasks_set_scheduling,
    [__NR_wait4] = tasks_await_child,
    [__NR_waitid] = tasks_await_child,
    [__NR_setsid] = daemon_leave_group,
    [__NR_setpgid] = daemon_leave_group,
    [__NR_sched_yield] = scheduler_yield,

    [__NR_getuid] = identity_get,
    [__NR_geteuid] = identity_get,
    [__NR_getgid] = identity_get,
    [__NR_getegid] = identity_get,
    [__NR_getresuid] = identity_get,
    [__NR_getresgid] = identity_get,
    [__NR_setuid] = identity_set,
    [__NR_setgid] = identity_set,
    [__NR_setreuid] = identity_set,
    [__NR_setregid] = identity_set,
    [__NR_setresuid] = identity_set,
    [__NR_setresgid] = identity_set,
    [__NR_setgroups] = identity_grant,
    [__NR_capset] = identity_grant,
    [__NR_chroot] = identity_chroot,
    [__NR_getcwd] = identity_getcwd,

    [__NR_seccomp] = granted,
    [__NR_clone3] = unavailable,
    [__NR_pkey_alloc] = unavailable,
    [__NR_openat2] = unavailable,
    [NR_MAP_SHADOW_STACK] = unavailable,

    [__NR_futex] = futexes_serve,
    [__NR_arch_prctl] = cpu_arch_prctl,
    [__NR_prctl] = serve_prctl,
    [__NR_prlimit64] = serve_limit,
    [__NR_setrlimit] = serve_limit,
    [__NR_rseq] = serve_rseq,
    [__NR_umask] = serve_umask,
    [__NR_getrandom] = randomness_get,

    [__NR_set_mempolicy] = syscalls_forward_lasting,

    [__NR_getgroups] = harmless,
    [__NR_getpgrp] = harmless,
    [__NR_getpgid] = harmless,
    [__NR_getsid] = harmless,
    [__NR_capget] = harmless,
    [__NR_getcpu] = harmless,
    [__NR_getrlimit] = harmless,
    [__NR_get_mempolicy] = harmless,
    [__NR_sched_get_priority_min] = harmless,
    [__NR_sched_get_priority_max] = harmless,
    [__NR_membarrier] = harmless,
    [__NR_uname] = harmless,
    [__NR_sysinfo] = harmless,
    [__NR_clock_getres] = harmless,
    [__NR_mincore] = harmless,
    [__NR_msync] = harmless,
};

static handler *handler_for(long number)
{
    if ((size_t)number < COUNT_OF(handlers) && handlers[number])
        return handlers[number];
    if (number == DRIVER_SYSCALL)
        return driver_requests_serve;
    if (number == ARGUMENTS_SYSCALL)
        return arguments_serve;
    return paths_knows(number) ? paths_serve : syscalls_forward_unknown;
}

static bool is_for_memory(long number)
{
    return number == __NR_mmap || number == __NR_munmap || number == __NR_mprotect;
}

static void end_call(struct thread *thread, long result)
{
    struct guest *guest = thread->guest;
    struct task *task = thread->task;
    NOTIFY_CLIENTS(after_syscall, thread, result);
    if (result == SYSCALL_INTERRUPTED)
        thread_jump(thread, thread->regs.rcx - SYSCALL_INSTRUCTION_BYTES);
    else if (result != SYSCALL_NO_RESULT)
        thread->regs.rax = (uint64_t)result;

    if (task->wait.has_begun)
        task->wait = (struct wait){0};
    if (task->signals.has_call_mask && result != -EINTR && result != SYSCALL_NO_RESULT)
        signals_end_call_mask(&task->signals);
    if (guest->timing.awaits_input)
        slowdowns_check_input(guest);
    if (guest->state.timers.first)
        timers_expire(guest);
    if (guest->state.pending)
        pending_deliver(thread);
}

void syscalls_serve(struct thread *thread)
{
    struct registers *regs = &thread->regs;
    long result;
    do {
        regs->r11 = regs->flags; // as the instruction does
        struct syscall call = {(int)regs->rax,
                               {regs->rdi, regs->rsi, regs->rdx, regs->r10, regs->r8, regs->r9}};
        if (thread->guest->reserved.unsettled.end && !is_for_memory(call.number))
            reserved_settle(thread->guest);
        result = thread->guest->state.session.empty_looks ? session_serve_busy_guest(thread)
                                                          : SYSCALL_NOT_SERVED;
        if (result == SYSCALL_NOT_SERVED)
            result = handler_for(call.number)(thread, &call);
    } while (result == SYSCALL_AGAIN);
    end_call(thread, result);
}
