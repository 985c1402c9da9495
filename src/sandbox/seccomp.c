#include "sandbox/seccomp.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/seccomp.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"

#define ALLOW          SECCOMP_RET_ALLOW
#define ASK            SECCOMP_RET_USER_NOTIF
#define REFUSE(number) (SECCOMP_RET_ERRNO | (number))

#define NUMBER      offsetof(struct seccomp_data, nr)
#define ARGUMENT(n) (offsetof(struct seccomp_data, args) + (n) * sizeof(uint64_t)) // its low half

enum {
    // setxattrat. From here on are calls that these rules have not considered, and all of x32's.
    FIRST_UNKNOWN_SYSCALL = 463,
    MAX_INSTRUCTIONS = 512, // about twice what all rules together take
};

struct filter {
    struct sock_filter code[MAX_INSTRUCTIONS];
    unsigned short length;
};

static void emit(struct filter *filter, uint16_t code, uint32_t operand, uint8_t skip_if_true,
                 uint8_t skip_if_false)
{
    filter->code[filter->length++] =
        (struct sock_filter){code, skip_if_true, skip_if_false, operand};
}

static void load(struct filter *filter, size_t offset)
{
    emit(filter, BPF_LD | BPF_W | BPF_ABS, (uint32_t)offset, 0, 0);
}

static void skip_unless(struct filter *filter, uint32_t value, uint8_t count)
{
    emit(filter, BPF_JMP | BPF_JEQ | BPF_K, value, 0, count);
}

static void decide(struct filter *filter, uint32_t action)
{
    emit(filter, BPF_RET | BPF_K, action, 0, 0);
}

// Each rule finds the call's number in the accumulator, and leaves it there for the next.

static void rule_for_each(struct filter *filter, uint32_t action, const uint32_t *calls,
                          size_t count)
{
    for (size_t i = 0; i < count; i++) {
        skip_unless(filter, calls[i], 1);
        decide(filter, action);
    }
}

#define RULE(filter, action, ...)                                                                  \
    rule_for_each(filter, action, (const uint32_t[]){__VA_ARGS__},                                 \
                  COUNT_OF(((const uint32_t[]){__VA_ARGS__})))

// Applies if the word at `offset`, under `mask`, is `value`.
static void rule_if(struct filter *filter, uint32_t action, uint32_t call, size_t offset,
                    uint32_t mask, uint32_t value)
{
    skip_unless(filter, call, 5);
    load(filter, offset);
    emit(filter, BPF_ALU | BPF_AND | BPF_K, mask, 0, 0);
    skip_unless(filter, value, 1);
    decide(filter, action);
    load(filter, NUMBER);
}

// Applies unless the argument is 0.
static void rule_if_given(struct filter *filter, uint32_t action, uint32_t call, size_t argument)
{
    skip_unless(filter, call, 6);
    load(filter, ARGUMENT(argument));
    skip_unless(filter, 0, 3);
    load(filter, ARGUMENT(argument) + sizeof(uint32_t));
    skip_unless(filter, 0, 1);
    decide(filter, ALLOW);
    decide(filter, action);
}

static void close_side_doors(struct filter *filter)
{
    load(filter, offsetof(struct seccomp_data, arch));
    emit(filter, BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 1, 0);
    decide(filter, REFUSE(ENOSYS));
    load(filter, NUMBER);
    emit(filter, BPF_JMP | BPF_JGE | BPF_K, FIRST_UNKNOWN_SYSCALL, 0, 1);
    decide(filter, REFUSE(ENOSYS));

    RULE(filter, REFUSE(ENOSYS), SYS_io_uring_setup, SYS_io_uring_enter, SYS_io_uring_register);
    RULE(filter, REFUSE(EPERM), SYS_mount, SYS_umount2, SYS_pivot_root, SYS_mount_setattr,
         SYS_move_mount, SYS_open_tree, SYS_fsopen, SYS_fspick, SYS_setns, SYS_open_by_handle_at,
         SYS_bpf, SYS_pidfd_getfd);
    // These reach objects that outlive a run and belong to others. shmat stays, for a coverage map.
    RULE(filter, REFUSE(EPERM), SYS_shmget, SYS_shmctl, SYS_semget, SYS_semctl, SYS_semop,
         SYS_semtimedop, SYS_msgget, SYS_msgctl, SYS_msgsnd, SYS_msgrcv, SYS_mq_open, SYS_mq_unlink,
         SYS_add_key, SYS_request_key, SYS_keyctl);

    // Typing into the terminal, chattr, and having a socket signal some process.
    static const uint32_t requests[] = {TIOCSTI,           TIOCLINUX, FS_IOC_SETFLAGS,
                                        FS_IOC_FSSETXATTR, FIOSETOWN, SIOCSPGRP};
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        rule_if(filter, REFUSE(EPERM), SYS_ioctl, ARGUMENT(1), UINT32_MAX, requests[i]);
}

// What a read-only mount would refuse, and Landlock does not.
static void guard_files(struct filter *filter, const struct sandbox *sandbox)
{
    if (sandbox_has(sandbox, MEANS_NAMESPACES) || !sandbox_has(sandbox, MEANS_SUPERVISOR))
        return;
    RULE(filter, ASK, SYS_chmod, SYS_fchmod, SYS_fchmodat, SYSCALL_FCHMODAT2, SYS_chown, SYS_fchown,
         SYS_lchown, SYS_fchownat, SYS_utime, SYS_utimes, SYS_futimesat, SYS_utimensat,
         SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SYS_removexattr, SYS_lremovexattr,
         SYS_fremovexattr);
    if (sandbox_has(sandbox, MEANS_LANDLOCK_TRUNCATE))
        return;
    RULE(filter, ASK, SYS_truncate);
    RULE(filter, REFUSE(ENOSYS), SYS_openat2);
    // O_TRUNC empties even a file that is opened for reading, or (mode 3) for neither.
    const uint32_t mask = O_ACCMODE | O_TRUNC;
    for (uint32_t mode = O_RDONLY; mode <= O_ACCMODE; mode += O_ACCMODE) {
        rule_if(filter, REFUSE(EACCES), SYS_open, ARGUMENT(1), mask, mode | O_TRUNC);
        rule_if(filter, REFUSE(EACCES), SYS_openat, ARGUMENT(2), mask, mode | O_TRUNC);
    }
}

static void guard_network(struct filter *filter, const struct sandbox *sandbox)
{
    if (sandbox->options.allow_network)
        return;
    bool supervised = sandbox_has(sandbox, MEANS_SUPERVISOR);
    uint32_t action = supervised ? ASK : REFUSE(EACCES);
    RULE(filter, action, SYS_connect);
    rule_if_given(filter, action, SYS_sendto, 4);
    if (supervised)
        RULE(filter, ASK, SYS_sendmsg, SYS_sendmmsg);
    if (supervised || !sandbox_has(sandbox, MEANS_NAMESPACES))
        RULE(filter, action, SYS_socket);
    if (supervised && !sandbox_has(sandbox, MEANS_NAMESPACES))
        RULE(filter, ASK, SYS_bind, SYS_listen, SYS_accept, SYS_accept4);
}

static void guard_processes(struct filter *filter, const struct sandbox *sandbox)
{
    bool supervised = sandbox_has(sandbox, MEANS_SUPERVISOR);
    uint32_t action = supervised ? ASK : REFUSE(EPERM);
    static const uint32_t take_pid[] = {
        SYS_prlimit64,     SYS_sched_setaffinity, SYS_sched_setscheduler, SYS_sched_setparam,
        SYS_sched_setattr, SYS_migrate_pages,     SYS_move_pages,
    };
    for (size_t i = 0; i < COUNT_OF(take_pid); i++)
        rule_if_given(filter, action, take_pid[i], 0);
    RULE(filter, action, SYS_setpriority, SYS_ioprio_set);
    if (!sandbox_has(sandbox, MEANS_LANDLOCK))
        RULE(filter, action, SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev);

    if (sandbox_has(sandbox, MEANS_LANDLOCK_SIGNALS) || !supervised)
        return;
    RULE(filter, ASK, SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo);
    RULE(filter, REFUSE(ENOSYS), SYS_pidfd_send_signal);
    rule_if(filter, ASK, SYS_fcntl, ARGUMENT(1), UINT32_MAX, F_SETOWN);
    rule_if(filter, ASK, SYS_fcntl, ARGUMENT(1), UINT32_MAX, F_SETOWN_EX);
}

// Gives the listener, or 0 if there is to be none, or -1.
static int install(struct filter *filter, bool supervised)
{
    decide(filter, ALLOW);
    // Without SPEC_ALLOW, kernels before 5.16 slow the process down with Spectre defences.
    // TSYNC_ESRCH changes nothing for us, but a kernel that knows it can let a call continue.
    unsigned long flags = SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    if (supervised)
        flags |= SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_TSYNC_ESRCH;
    struct sock_fprog program = {filter->length, filter->code};
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

// Only trying tells: there can be one listener, and a container's manager may have taken it.
static bool can_install(bool supervised)
{
    pid_t child = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, 0);
    if (child == 0) {
        struct filter filter = {.length = 0};
        _exit(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || install(&filter, supervised) < 0);
    }
    int status = 1;
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL));
    return status == 0;
}

unsigned filter_means(unsigned without)
{
    if (without & MEANS_SECCOMP)
        return 0;
    if (!(without & MEANS_SUPERVISOR) && can_install(true))
        return MEANS_SECCOMP | MEANS_SUPERVISOR;
    return can_install(false) ? MEANS_SECCOMP : 0;
}

bool filter_enter(const struct sandbox *sandbox, int *listener)
{
    struct filter filter = {.length = 0};
    close_side_doors(&filter);
    guard_files(&filter, sandbox);
    guard_network(&filter, sandbox);
    guard_processes(&filter, sandbox);

    bool supervised = sandbox_has(sandbox, MEANS_SUPERVISOR);
    int result = install(&filter, supervised);
    if (supervised)
        *listener = result;
    return result >= 0;
}
