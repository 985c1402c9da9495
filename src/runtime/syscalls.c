#include "runtime/syscalls.h"

#include <linux/futex.h>
#include <sys/prctl.h>

#include "abi/driver.h"
#include "runtime/client.h"
#include "runtime/cpu.h"
#include "runtime/deferred_files.h"
#include "runtime/delivery.h"
#include "runtime/driver_requests.h"
#include "runtime/exec.h"
#include "runtime/guest.h"
#include "runtime/input.h"
#include "runtime/paths.h"
#include "runtime/tasks.h"
#include "runtime/waits.h"
#include "runtime/worker.h"

enum {
    NR_MAP_SHADOW_STACK = 453, // from Linux 6.6
};

typedef long handler(struct thread *thread, struct syscall *call);

void syscalls_lose_sight(struct guest *guest)
{
    descriptors_release(guest);
    SHARED->results.notes.read_input = true;
}

long syscalls_forward_unknown(struct thread *thread, struct syscall *call)
{
    if (!thread->guest->running)
        return worker_start(thread);
    descriptors_release(thread->guest);
    return forward(call);
}

long syscalls_forward_lasting(struct thread *thread, struct syscall *call)
{
    if (thread->guest->running)
        thread->guest->irreversible = true;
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
    if (!thread->guest->running)
        return worker_start(thread);
    SHARED->results.notes.wrote_files = true;
    return descriptors_forward(thread, call);
}

static long serves_socket(struct thread *thread, struct syscall *call)
{
    if (thread->guest->running)
        SHARED->results.notes.used_socket = true;
    return syscalls_forward_unknown(thread, call);
}

// Libraries fall back to an older call, which we do follow, or do without.
static long unavailable(struct thread *thread, struct syscall *call)
{
    (void)thread, (void)call;
    return -ENOSYS;
}

// Locking memory changes nothing that the guest can see, and would keep us from discarding it.
static long granted(struct thread *thread, struct syscall *call)
{
    (void)thread, (void)call;
    return 0;
}

static long serve_futex(struct thread *thread, struct syscall *call)
{
    bool alone = !thread->guest->irreversible;
    return alone && (int)call->arg[1] == FUTEX_WAKE_PRIVATE ? 0 : forward(call);
}

static long serve_prctl(struct thread *thread, struct syscall *call)
{
    int option = (int)call->arg[0];
    thread->guest->state.renamed |= option == PR_SET_NAME;
    if (option == PR_GET_NAME || option == PR_SET_NAME || option == PR_CAPBSET_READ)
        return forward(call);
    return syscalls_forward_unknown(thread, call);
}

static long serve_prlimit(struct thread *thread, struct syscall *call)
{
    return call->arg[2] ? syscalls_forward_lasting(thread, call) : forward(call);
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
    [__NR_exit] = worker_exit,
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
    [__NR_preadv] = descriptors_forward,
    [__NR_pwrite64] = descriptors_forward,
    [__NR_pwritev] = descriptors_forward,
    [__NR_getdents64] = descriptors_forward,
    [__NR_getpeername] = descriptors_forward,
    [__NR_fstatfs] = descriptors_forward,
    [__NR_fgetxattr] = descriptors_forward,
    [__NR_flistxattr] = descriptors_forward,
    [__NR_fsync] = descriptors_forward,
    [__NR_fdatasync] = descriptors_forward,
    [__NR_ftruncate] = modifies_file,
    [__NR_fallocate] = modifies_file,
    [__NR_fchmod] = modifies_file,
    [__NR_fchown] = modifies_file,

    [__NR_pipe] = deferred_files_pipe,
    [__NR_pipe2] = deferred_files_pipe,
    [__NR_socket] = deferred_files_socket,
    [__NR_connect] = deferred_files_connect,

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

    [__NR_time] = clock_tell,
    [__NR_gettimeofday] = clock_tell,
    [__NR_clock_gettime] = clock_tell,
    [__NR_getrusage] = clock_usage,
    [__NR_times] = clock_ticks,
    [__NR_nanosleep] = clock_sleep,
    [__NR_clock_nanosleep] = clock_sleep,
    [__NR_poll] = waits_poll,
    [__NR_ppoll] = waits_select,
    [__NR_select] = waits_select,
    [__NR_pselect6] = waits_select,

    [__NR_execve] = exec_execve,
    [__NR_clone] = tasks_clone,
    [__NR_fork] = tasks_clone,
    [__NR_vfork] = tasks_clone,
    [__NR_getpid] = tasks_identify,
    [__NR_gettid] = tasks_identify,
    [__NR_getppid] = tasks_identify,
    [__NR_kill] = tasks_signal,
    [__NR_tkill] = tasks_signal,
    [__NR_tgkill] = tasks_signal,
    [__NR_rt_sigqueueinfo] = tasks_signal,
    [__NR_rt_tgsigqueueinfo] = tasks_signal,

    [__NR_bind] = serves_socket,
    [__NR_listen] = serves_socket,
    [__NR_accept] = serves_socket,
    [__NR_accept4] = serves_socket,
    [__NR_recvfrom] = serves_socket,
    [__NR_recvmsg] = serves_socket,

    [__NR_clone3] = unavailable,
    [__NR_openat2] = unavailable,
    [NR_MAP_SHADOW_STACK] = unavailable,

    [__NR_futex] = serve_futex,
    [__NR_arch_prctl] = cpu_arch_prctl,
    [__NR_prctl] = serve_prctl,
    [__NR_prlimit64] = serve_prlimit,
    [__NR_rseq] = serve_rseq,
    [__NR_umask] = serve_umask,
    [__NR_getrandom] = input_getrandom,

    [__NR_set_tid_address] = syscalls_forward_lasting,
    [__NR_set_robust_list] = syscalls_forward_lasting,
    [__NR_membarrier] = syscalls_forward_lasting,
    [__NR_setrlimit] = syscalls_forward_lasting,
    [__NR_chdir] = syscalls_forward_lasting,
    [__NR_set_mempolicy] = syscalls_forward_lasting,

    [__NR_getuid] = harmless,
    [__NR_geteuid] = harmless,
    [__NR_getgid] = harmless,
    [__NR_getegid] = harmless,
    [__NR_getresuid] = harmless,
    [__NR_getresgid] = harmless,
    [__NR_getgroups] = harmless,
    [__NR_getpgrp] = harmless,
    [__NR_getpgid] = harmless,
    [__NR_getsid] = harmless,
    [__NR_capget] = harmless,
    [__NR_getitimer] = harmless,
    [__NR_getcwd] = harmless,
    [__NR_getcpu] = harmless,
    [__NR_getrlimit] = harmless,
    [__NR_getpriority] = harmless,
    [__NR_get_mempolicy] = harmless,
    [__NR_sched_getaffinity] = harmless,
    [__NR_sched_getparam] = harmless,
    [__NR_sched_getscheduler] = harmless,
    [__NR_sched_get_priority_min] = harmless,
    [__NR_sched_get_priority_max] = harmless,
    [__NR_sched_yield] = harmless,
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
    return paths_knows(number) ? paths_serve : syscalls_forward_unknown;
}

void syscalls_serve(struct thread *thread)
{
    struct registers *regs = &thread->regs;
    long result;
    do {
        regs->r11 = regs->flags; // as the instruction does
        struct syscall call = {(int)regs->rax,
                               {regs->rdi, regs->rsi, regs->rdx, regs->r10, regs->r8, regs->r9}};
        result = handler_for(call.number)(thread, &call);
    } while (result == SYSCALL_AGAIN);

    // A relative path or a child may have led outside, and we cannot tell.
    if (SHARED->setup.writes_outside && SHARED->results.notes.wrote_files)
        thread->guest->lookups.distrusted = true;
    NOTIFY_CLIENTS(after_syscall, thread, result);
    if (result == SYSCALL_INTERRUPTED)
        thread_jump(thread, regs->rcx - SYSCALL_INSTRUCTION_BYTES);
    else if (result != SYSCALL_NO_RESULT)
        regs->rax = (uint64_t)result;
}
