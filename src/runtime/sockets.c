#include "runtime/sockets.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "runtime/guest.h"
#include "runtime/pipes.h"
#include "runtime/search.h"
#include "runtime/syscalls.h"

enum {
    TYPE_FLAGS = SOCK_CLOEXEC | SOCK_NONBLOCK,
    KNOWN_FLAGS = MSG_PEEK | MSG_DONTWAIT | MSG_NOSIGNAL | MSG_WAITALL | MSG_TRUNC | MSG_MORE |
                  MSG_CMSG_CLOEXEC,
};

long sockets_create(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    int flags = (int)call->arg[1] & TYPE_FLAGS, type = (int)call->arg[1] & ~TYPE_FLAGS,
        fds[2] = {0};
    int family = (int)call->arg[0], protocol = (int)call->arg[2];
    bool is_internet = (family == AF_INET || family == AF_INET6) && type != SOCK_SEQPACKET;
    if (is_internet && protocol == (type == SOCK_STREAM ? IPPROTO_TCP : IPPROTO_UDP))
        protocol = 0;
    bool is_plain =
        !protocol && (type == SOCK_STREAM || type == SOCK_DGRAM || type == SOCK_SEQPACKET);
    if (call->number == __NR_socket && emulated_have_room(guest, 1)) {
        if (network_is_emulated() && is_plain && (is_internet || family == AF_UNIX))
            return network_create(guest, family, type, flags);
        if (family == AF_NETLINK || (network_is_emulated() && !SHARED->setup.has_network))
            return descriptors_add_quiet(guest, call, flags | O_RDWR);
    }
    if (family != AF_UNIX || !is_plain || !emulated_have_room(guest, 2))
        return syscalls_forward_unknown(thread, call);
    if (call->number == __NR_socket)
        return descriptors_add(
            guest, (struct file){FILE_SOCKET, .flags = flags | O_RDWR, .socket_type = type});
    if (copy_out(call->arg[3], fds, sizeof fds))
        return -EFAULT;
    pipes_make_pair(guest, type, flags, fds);
    return copy_out(call->arg[3], fds, sizeof fds);
}

long sockets_serve(struct thread *thread, struct syscall *call)
{
    struct guest *guest = thread->guest;
    struct file *file = descriptors_file(guest, call->arg[0]);
    if (file && (file->kind == FILE_SOCKET || file->kind == FILE_NETWORK))
        return emulated_serve(thread, file, call);
    if (!kernel_has_taken_over(guest) && !(file && file->kind == FILE_KERNEL))
        return file ? -ENOTSOCK : -EBADF;
    bool serves = call->number == __NR_bind || call->number == __NR_listen ||
                  call->number == __NR_accept || call->number == __NR_accept4 ||
                  call->number == __NR_recvfrom || call->number == __NR_recvmsg;
    SHARED->results.notes.used_socket |= serves && guest->running && !file;
    if (search_is_on() && !file)
        search_note_call(call);
    return descriptors_forward(thread, call);
}

// nscd is never there, so glibc looks users and groups up by itself.
static long connect_in_vain(const struct syscall *call)
{
    struct sockaddr_un address = {0};
    if (copy_in(&address, call->arg[1], smaller(call->arg[2], sizeof address - 1)) ||
        address.sun_family != AF_UNIX || *address.sun_path != '/' ||
        string_after(address.sun_path, SHARED->setup.scratch))
        return SYSCALL_NOT_SERVED;
    if (string_equal(address.sun_path, NSCD_SOCKET) ||
        sys(access, address.sun_path, F_OK) == -ENOENT)
        return -ENOENT;
    return SHARED->setup.writes_outside || SHARED->setup.has_network ? SYSCALL_NOT_SERVED : -EPERM;
}

static long move(struct thread *thread, struct file *file, struct file_transfer *transfer,
                 bool sends)
{
    if (!file->object || (transfer->flags & ~KNOWN_FLAGS))
        return SYSCALL_NOT_SERVED;
    return sends ? pipes_write(thread, file, transfer) : pipes_read(thread, file, transfer);
}

static long move_plain(struct thread *thread, struct file *file, const struct syscall *call)
{
    bool sends = call->number == __NR_sendto;
    struct file_transfer transfer = {buffers_of(call), .flags = (int)call->arg[3]};
    long result = sends && call->arg[4] ? SYSCALL_NOT_SERVED : move(thread, file, &transfer, sends);
    if (result >= 0 && call->arg[4])
        copy_out(call->arg[5], &(socklen_t){0}, sizeof(socklen_t));
    return result;
}

static long move_message(struct thread *thread, struct file *file, const struct syscall *call)
{
    bool sends = call->number == __NR_sendmsg;
    struct msghdr header;
    if (copy_in(&header, call->arg[1], sizeof header))
        return -EFAULT;
    if (sends && (header.msg_namelen || header.msg_controllen))
        return SYSCALL_NOT_SERVED;
    struct file_transfer transfer = {{(uint64_t)header.msg_iov, header.msg_iovlen, true},
                                     .flags = (int)call->arg[2]};
    long result = move(thread, file, &transfer, sends);
    if (result < 0 || sends)
        return result;
    header.msg_namelen = 0;
    header.msg_controllen = 0;
    header.msg_flags = transfer.was_cut ? MSG_TRUNC : 0;
    return copy_out(call->arg[1], &header, sizeof header) ? -EFAULT : result;
}

static long shut_down(struct guest *guest, struct pipe_end *end, uint32_t how)
{
    if (how > SHUT_RDWR)
        return -EINVAL;
    end->has_stopped_reading |= how != SHUT_WR;
    end->has_stopped_writing |= how != SHUT_RD;
    emulated_note_change(guest, end->file);
    if (end->peer)
        emulated_note_change(guest, end->peer->file);
    return 0;
}

// A server that asks for SIGIO does so to hear from its other processes, and it has none.
static long control(struct file *file, struct syscall *call)
{
    int request = (int)call->arg[1];
    if (call->number == __NR_ioctl && request == FIONREAD)
        return pipes_count_unread(file, call);
    return network_is_emulated() && request == (call->number == __NR_ioctl ? FIOASYNC : F_SETOWN)
               ? 0
               : SYSCALL_NOT_SERVED;
}

static long serve(struct thread *thread, struct file *file, struct syscall *call)
{
    if (!file->object) {
        SHARED->results.notes.used_socket |= call->number == __NR_bind && thread->guest->running;
        return call->number == __NR_connect ? connect_in_vain(call) : SYSCALL_NOT_SERVED;
    }
    switch (call->number) {
    case __NR_sendto:
    case __NR_recvfrom:
        return move_plain(thread, file, call);
    case __NR_sendmsg:
    case __NR_recvmsg:
        return move_message(thread, file, call);
    case __NR_shutdown:
        return shut_down(thread->guest, file->object, (uint32_t)call->arg[1]);
    case __NR_getsockname:
    case __NR_getpeername: {
        struct address nameless = address_wildcard(AF_UNIX);
        return address_tell(&nameless, call->arg[1], call->arg[2]);
    }
    case __NR_ioctl:
    case __NR_fcntl:
        return control(file, call);
    default:
        return SYSCALL_NOT_SERVED;
    }
}

static long receive(struct thread *thread, struct file *file, struct file_transfer *transfer)
{
    return move(thread, file, transfer, false);
}

static long transmit(struct thread *thread, struct file *file, struct file_transfer *transfer)
{
    return move(thread, file, transfer, true);
}

static uint32_t poll_socket(struct thread *thread, const struct file *file, uint32_t wanted)
{
    (void)thread, (void)wanted;
    const struct pipe_end *end = file->object;
    if (!end)
        return POLLOUT | POLLWRNORM | (file->socket_type == SOCK_DGRAM ? 0 : POLLHUP);
    bool is_at_end = pipes_is_at_end(end);
    bool cannot_write = end->has_stopped_writing || !end->peer || end->peer->has_stopped_reading;
    return (end->first || is_at_end ? POLLIN | POLLRDNORM : 0) | (is_at_end ? POLLRDHUP : 0) |
           (is_at_end && cannot_write ? POLLHUP : 0) |
           (pipes_has_room(end) ? POLLOUT | POLLWRNORM | POLLWRBAND : 0);
}

static long make_real(struct guest *guest, struct file *file)
{
    if (file->object)
        return pipes_make_real(guest, file);
    // If the sandbox refuses, every use of the socket fails instead.
    long fd = sys(socket, AF_UNIX, file->socket_type, 0);
    return fd < 0 ? sys(dup, guest->state.descriptors.null_fd) : fd;
}

const struct file_type unix_socket_type = {
    S_IFSOCK | ACCESSPERMS, receive, transmit, serve, poll_socket, pipes_close, make_real,
};
