#include "sandbox/seccomp.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

#define ASK    SCMP_ACT_NOTIFY
#define REFUSE SCMP_ACT_ERRNO

// The kernel ignores the high half of an int argument, so a rule must too.
#define INT_IS(n, mask, value) SCMP_CMP64(n, SCMP_CMP_MASKED_EQ, (uint32_t)(mask), value)
#define IS_GIVEN(n)            SCMP_CMP64(n, SCMP_CMP_NE, 0)

enum {
    // setxattrat. From here on are calls that these rules have not considered, and all of x32's.
    FIRST_UNKNOWN_SYSCALL = 463,
    BINARY_TREE = 2, // a level of SCMP_FLTATR_CTL_OPTIMIZE
};

// libseccomp cannot compare a call's number with a bound, so this goes before its program.
static const struct sock_filter refuse_unknown[] = {
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
    BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, FIRST_UNKNOWN_SYSCALL, 0, 1),
    BPF_STMT(BPF_RET | BPF_K, REFUSE(ENOSYS)),
};

struct filter {
    scmp_filter_ctx rules;
    int failure; // the first negative errno, or 0
};

static void check(struct filter *filter, int result)
{
    if (!filter->failure)
        filter->failure = result;
}

static void rule_for_each(struct filter *filter, uint32_t action, const int *calls)
{
    for (; *calls >= 0; calls++)
        check(filter, seccomp_rule_add(filter->rules, action, *calls, 0));
}

#define RULE(filter, action, ...) rule_for_each(filter, action, (const int[]){__VA_ARGS__, -1})

static void rule_if(struct filter *filter, uint32_t action, int call, struct scmp_arg_cmp test)
{
    check(filter, seccomp_rule_add(filter->rules, action, call, 1, test));
}

static void close_side_doors(struct filter *filter)
{
    check(filter, seccomp_attr_set(filter->rules, SCMP_FLTATR_ACT_BADARCH, REFUSE(ENOSYS)));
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
        rule_if(filter, REFUSE(EPERM), SYS_ioctl, INT_IS(1, UINT32_MAX, requests[i]));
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
        rule_if(filter, REFUSE(EACCES), SYS_open, INT_IS(1, mask, mode | O_TRUNC));
        rule_if(filter, REFUSE(EACCES), SYS_openat, INT_IS(2, mask, mode | O_TRUNC));
    }
}

static void guard_network(struct filter *filter, const struct sandbox *sandbox)
{
    if (sandbox->options.allow_network)
        return;
    bool supervised = sandbox_has(sandbox, MEANS_SUPERVISOR);
    uint32_t action = supervised ? ASK : REFUSE(EACCES);
    RULE(filter, action, SYS_connect);
    rule_if(filter, action, SYS_sendto, IS_GIVEN(4));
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
    static const int take_pid[] = {
        SYS_prlimit64,     SYS_sched_setaffinity, SYS_sched_setscheduler, SYS_sched_setparam,
        SYS_sched_setattr, SYS_migrate_pages,     SYS_move_pages,
    };
    for (size_t i = 0; i < COUNT_OF(take_pid); i++)
        rule_if(filter, action, take_pid[i], IS_GIVEN(0));
    RULE(filter, action, SYS_setpriority, SYS_ioprio_set);
    if (supervised && geteuid() == 0)
        RULE(filter, ASK, SYS_capset);
    if (!sandbox_has(sandbox, MEANS_LANDLOCK))
        RULE(filter, action, SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev);

    if (sandbox_has(sandbox, MEANS_LANDLOCK_SIGNALS) || !supervised)
        return;
    RULE(filter, ASK, SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo);
    RULE(filter, REFUSE(ENOSYS), SYS_pidfd_send_signal);
    rule_if(filter, ASK, SYS_fcntl, INT_IS(1, UINT32_MAX, F_SETOWN));
    rule_if(filter, ASK, SYS_fcntl, INT_IS(1, UINT32_MAX, F_SETOWN_EX));
}

// libseccomp 2.5 hands a program out only through a file.
static void export_program(struct filter *filter, struct sock_fprog *program)
{
    int file = memfd_create("truzz-pt-filter", MFD_CLOEXEC);
    if (file < 0 || !file_write_all(file, refuse_unknown, sizeof refuse_unknown))
        check(filter, -errno);
    else
        check(filter, seccomp_export_bpf(filter->rules, file));
    if (!filter->failure) {
        size_t size = (size_t)lseek(file, 0, SEEK_CUR);
        program->len = (unsigned short)(size / sizeof *program->filter);
        program->filter = allocate(size, 1);
        if (pread(file, program->filter, size, 0) < 0)
            check(filter, -errno);
    }
    if (file >= 0)
        close(file);
}

bool filter_build(struct sandbox *sandbox, struct error *error)
{
    struct filter filter = {.rules = seccomp_init(SCMP_ACT_ALLOW)};
    if (!filter.rules)
        out_of_memory();
    // At each process's start the kernel tries the program on every number. A tree shortens that.
    check(&filter, seccomp_attr_set(filter.rules, SCMP_FLTATR_CTL_OPTIMIZE, BINARY_TREE));
    close_side_doors(&filter);
    guard_files(&filter, sandbox);
    guard_network(&filter, sandbox);
    guard_processes(&filter, sandbox);
    export_program(&filter, &sandbox->filter);
    seccomp_release(filter.rules);
    return !filter.failure ||
           fail(error,
                "cannot build the seccomp filter: %s; check `ulimit -a`, or use --no-sandbox",
                strerror(-filter.failure));
}

// Gives the listener, or 0 if there is to be none, or -1. seccomp_load would compile the rules anew
// in every process.
static int install(const struct sock_fprog *program, bool supervised)
{
    // Without SPEC_ALLOW, kernels before 5.16 slow the process down with Spectre defences.
    // TSYNC_ESRCH changes nothing for us, but a kernel that knows it can let a call continue.
    unsigned long flags = SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    if (supervised)
        flags |= SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_TSYNC_ESRCH;
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, program);
}

// Only trying tells: there can be one listener, and a container's manager may have taken it.
static bool can_install(bool supervised)
{
    pid_t child = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, 0);
    if (child == 0) {
        struct sock_fprog allow = {1, &(struct sock_filter)BPF_STMT(BPF_RET, SCMP_ACT_ALLOW)};
        _exit(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || install(&allow, supervised) < 0);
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
    bool supervised = sandbox_has(sandbox, MEANS_SUPERVISOR);
    int result = install(&sandbox->filter, supervised);
    if (supervised)
        *listener = result;
    return result >= 0;
}
