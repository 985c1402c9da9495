#include "sandbox/notifications.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/ioprio.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/memory.h"
#include "sandbox/process_tree.h"
#include "sandbox/seccomp.h"

// A verdict is one of these, or the errno that the call fails with.
enum {
    PROCEED = 0,
    PRETEND = -1, // succeeds without being made
    STALL = -2,   // waits until a signal comes
};

enum {
    NONE = -1,                      // in place of an argument's index
    PROC_PATH_BYTES = PATH_MAX + 64 // a path, behind /proc/PID/fd/N/
};

struct request {
    const struct sandbox *sandbox;
    pid_t caller;
    int number;
    uint64_t arg[6];
};

// Copies from the caller as much as is mapped, and gives its size.
static size_t peek(const struct request *request, uint64_t address, void *buffer, size_t size)
{
    struct iovec ours = {buffer, size}, theirs = {(void *)address, size};
    ssize_t copied = process_vm_readv(request->caller, &ours, 1, &theirs, 1, 0);
    return copied < 0 ? 0 : (size_t)copied;
}

// Files.

static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

// Spells the caller's `path`, relative to its descriptor `base`, so that we can open it.
static void respell(pid_t caller, int base, const char *path, char ours[PROC_PATH_BYTES])
{
    const char *rest, *slash = *path ? "/" : "";
    if ((rest = after(path, "/proc/self/")) || (rest = after(path, "/proc/thread-self/")))
        snprintf(ours, PROC_PATH_BYTES, "/proc/%d/%s", caller, rest);
    else if ((rest = after(path, "/dev/fd/")))
        snprintf(ours, PROC_PATH_BYTES, "/proc/%d/fd/%s", caller, rest);
    else if (*path == '/')
        snprintf(ours, PROC_PATH_BYTES, "/proc/%d/root%s", caller, path);
    else if (base == AT_FDCWD)
        snprintf(ours, PROC_PATH_BYTES, "/proc/%d/cwd%s%s", caller, slash, path);
    else
        snprintf(ours, PROC_PATH_BYTES, "/proc/%d/fd/%d%s%s", caller, base, slash, path);
}

static bool is_writable(const struct sandbox *sandbox, const char *path)
{
    for (size_t i = 0; i < sandbox->place_count; i++) {
        const char *rest = after(path, sandbox->places[i]);
        if (rest && (!*rest || *rest == '/'))
            return true;
    }
    return *path != '/' || after(path, "/memfd:"); // pipes and the like are in no folder
}

static int check_path(const struct request *request, int base, const char *path, bool follow)
{
    char ours[PROC_PATH_BYTES], resolved[PATH_MAX] = "";
    respell(request->caller, base, path, ours);
    int fd = open(ours, O_PATH | O_CLOEXEC | (follow || !*path ? 0 : O_NOFOLLOW));
    if (fd < 0)
        return errno;
    snprintf(ours, sizeof ours, "/proc/self/fd/%d", fd);
    bool known = readlink(ours, resolved, sizeof resolved - 1) > 0;
    close(fd);
    return known && is_writable(request->sandbox, resolved) ? PROCEED : EPERM;
}

// Which arguments name the file that a call changes.
static const struct file_call {
    int number;
    int base, path, flags;
    bool follows;
} file_calls[] = {
    {SYS_chmod, NONE, 0, NONE, true},         {SYS_fchmod, 0, NONE, NONE, true},
    {SYS_fchmodat, 0, 1, NONE, true},         {SYSCALL_FCHMODAT2, 0, 1, 3, true},
    {SYS_chown, NONE, 0, NONE, true},         {SYS_fchown, 0, NONE, NONE, true},
    {SYS_lchown, NONE, 0, NONE, false},       {SYS_fchownat, 0, 1, 4, true},
    {SYS_utime, NONE, 0, NONE, true},         {SYS_utimes, NONE, 0, NONE, true},
    {SYS_futimesat, 0, 1, NONE, true},        {SYS_utimensat, 0, 1, 3, true},
    {SYS_setxattr, NONE, 0, NONE, true},      {SYS_lsetxattr, NONE, 0, NONE, false},
    {SYS_fsetxattr, 0, NONE, NONE, true},     {SYS_removexattr, NONE, 0, NONE, true},
    {SYS_lremovexattr, NONE, 0, NONE, false}, {SYS_fremovexattr, 0, NONE, NONE, true},
    {SYS_truncate, NONE, 0, NONE, true},
};

static int check_file(const struct request *request, const struct file_call *call)
{
    const uint64_t *arg = request->arg;
    char path[PATH_MAX] = "";
    if (call->path != NONE && arg[call->path] &&
        !memchr(path, '\0', peek(request, arg[call->path], path, sizeof path)))
        return EFAULT;
    bool follow = call->follows && !(call->flags != NONE && arg[call->flags] & AT_SYMLINK_NOFOLLOW);
    return check_path(request, call->base == NONE ? AT_FDCWD : (int)arg[call->base], path, follow);
}

// Sockets.

// Other kinds reach out without the calls that we see, or past a network namespace.
static int check_socket(int family, int type, int protocol)
{
    type &= ~(SOCK_NONBLOCK | SOCK_CLOEXEC);
    bool plain = (type == SOCK_STREAM && (!protocol || protocol == IPPROTO_TCP)) ||
                 (type == SOCK_DGRAM && (!protocol || protocol == IPPROTO_UDP));
    bool ok = family == AF_UNIX || (family == AF_NETLINK && protocol == NETLINK_ROUTE) ||
              ((family == AF_INET || family == AF_INET6) && plain);
    return ok ? PROCEED : EACCES;
}

static int check_destination(const struct request *request, uint64_t address, uint32_t size)
{
    union {
        struct sockaddr_un local;
        struct sockaddr_nl kernel;
        char bytes[sizeof(struct sockaddr_un) + 1]; // ends the longest path
    } to = {.bytes = ""};
    if (!address || !size)
        return PROCEED;
    if (!peek(request, address, &to, size < sizeof to.local ? size : sizeof to.local))
        return EFAULT;

    if (to.local.sun_family == AF_UNIX && to.local.sun_path[0])
        return check_path(request, AT_FDCWD, to.local.sun_path, true);
    if (to.local.sun_family == AF_NETLINK && !to.kernel.nl_pid)
        return PROCEED;
    return sandbox_has(request->sandbox, MEANS_NAMESPACES) ? PROCEED : ENETUNREACH;
}

// `address` is that of a msghdr, which is also how each of several mmsghdr starts.
static int check_messages(const struct request *request, uint64_t address, uint32_t count)
{
    int verdict = PROCEED;
    for (uint32_t i = 0; i < count && i < IOV_MAX && verdict == PROCEED; i++) {
        struct msghdr message;
        if (peek(request, address + i * sizeof(struct mmsghdr), &message, sizeof message) !=
            sizeof message)
            return EFAULT;
        verdict = check_destination(request, (uint64_t)message.msg_name, message.msg_namelen);
    }
    return verdict;
}

// Without a network of its own, a server gets no port, and waits for a client as if it had one.
static int check_serving(const struct request *request, int verdict_for_ports)
{
    char path[PROC_PATH_BYTES], protocol[32] = "";
    respell(request->caller, (int)request->arg[0], "", path);
    if (getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1) < 0)
        return ENOTSOCK;
    return after(protocol, "UNIX") || after(protocol, "NETLINK") ? PROCEED : verdict_for_ports;
}

// Processes.

// `id` is as for kill: a process or thread, the caller or its group (0), or a negated group.
static int check_process(pid_t id)
{
    if (id < 0)
        return id != -1 && id != INT_MIN && process_tree_has_group(-id) ? PROCEED : EPERM;
    if (id == 0 || process_tree_has(id))
        return PROCEED;
    return getpgid(id) < 0 ? ESRCH : EPERM;
}

static int check_owner(const struct request *request)
{
    struct f_owner_ex owner = {F_OWNER_PID, (pid_t)request->arg[2]};
    if ((int)request->arg[1] == F_SETOWN_EX &&
        peek(request, request->arg[2], &owner, sizeof owner) != sizeof owner)
        return EFAULT;
    return check_process(owner.pid); // a group has the number of its leader
}

// A server that cuts its capabilities down to a list may name some that we have taken, and would
// give up at a refusal. It gains none by this.
static int check_capabilities(const struct request *request)
{
    struct __user_cap_data_struct low = {0};
    peek(request, request->arg[1], &low, sizeof low);
    return low.permitted & ~(uint32_t)KEPT_CAPABILITIES ? PRETEND : PROCEED;
}

static int check(const struct request *request)
{
    const uint64_t *arg = request->arg;
    for (size_t i = 0; i < COUNT_OF(file_calls); i++)
        if (file_calls[i].number == request->number)
            return check_file(request, &file_calls[i]);

    switch (request->number) {
    case SYS_socket:
        return check_socket((int)arg[0], (int)arg[1], (int)arg[2]);
    case SYS_connect:
        return check_destination(request, arg[1], (uint32_t)arg[2]);
    case SYS_sendto:
        return check_destination(request, arg[4], (uint32_t)arg[5]);
    case SYS_sendmsg:
        return check_messages(request, arg[1], 1);
    case SYS_sendmmsg:
        return check_messages(request, arg[1], (uint32_t)arg[2]);
    case SYS_bind:
    case SYS_listen:
        return check_serving(request, PRETEND);
    case SYS_accept:
    case SYS_accept4:
        return check_serving(request, STALL);
    case SYS_capset:
        return check_capabilities(request);
    case SYS_fcntl:
        return check_owner(request);
    case SYS_setpriority:
        return (int)arg[0] == PRIO_PROCESS ? check_process((pid_t)arg[1]) : EPERM;
    case SYS_ioprio_set:
        return (int)arg[0] == IOPRIO_WHO_PROCESS ? check_process((pid_t)arg[1]) : EPERM;
    case SYS_ptrace:
        return check_process((pid_t)arg[1]);
    default: // all the rest name a process first
        return check_process((pid_t)arg[0]);
    }
}

void supervisor_answer(const struct sandbox *sandbox, int listener)
{
    struct seccomp_notif call = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0)
        return; // the caller was interrupted
    struct request request = {sandbox, (pid_t)call.pid, call.data.nr, {0}};
    memcpy(request.arg, call.data.args, sizeof request.arg);

    int verdict = check(&request);
    struct seccomp_notif_resp answer = {
        .id = call.id,
        .error = verdict > 0 ? -verdict : 0,
        .flags = verdict == PROCEED ? SECCOMP_USER_NOTIF_FLAG_CONTINUE : 0,
    };
    if (verdict != STALL)
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}
