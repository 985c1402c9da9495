#include "runtime/network_messages.h"

#include <fcntl.h>
#include <unistd.h>

#include "runtime/guest.h"
#include "runtime/socket_options.h"
#include "runtime/syscalls.h"

enum {
    LOOPBACK_INDEX = 1,
    SENT_FILE_BYTES = 16 << 10, // at a time
};

// Receiving.

// MSG_WAITALL gathers messages, and keeps in the thread's wait how much it has.
static long read_all(struct thread *thread, struct file *file, struct file_transfer *transfer)
{
    struct guest *guest = thread->guest;
    struct wait *wait = &thread->task->wait;
    struct buffers whole = transfer->buffers;
    long total = wait->result;
    while ((uint64_t)total < whole.count && network_is_readable(guest, file)) {
        transfer->buffers = (struct buffers){whole.address + (uint64_t)total,
                                             .count = whole.count - (uint64_t)total};
        long moved = file == guest->state.session.file ? session_read(guest, transfer) : 0;
        if (moved <= 0)
            return total ? total : moved;
        total += moved;
    }
    if ((uint64_t)total == whole.count)
        return total;
    *wait = (struct wait){0};
    long result = scheduler_wait(thread, (struct wait){NEVER, .for_files = true, .restarts = !total,
                                                       .must_not_repeat = total, .result = total});
    return result == -EINTR && total ? total : result;
}

long network_messages_read(struct thread *thread, struct file *file, struct file_transfer *transfer)
{
    struct guest *guest = thread->guest;
    struct network_socket *socket = file->object;
    int error = socket->error;
    socket->error = 0;
    if (error || (transfer->flags & (MSG_OOB | MSG_ERRQUEUE)))
        return error ? -error : transfer->flags & MSG_OOB ? -EINVAL : -EAGAIN;
    if (socket->type != SOCK_DGRAM && !socket->remote.size)
        return -ENOTCONN;
    if (socket->type == SOCK_STREAM && !buffers_size(transfer->buffers))
        return 0;
    if (socket->type == SOCK_STREAM &&
        (transfer->flags & (MSG_WAITALL | MSG_PEEK | MSG_DONTWAIT)) == MSG_WAITALL &&
        !(file->flags & O_NONBLOCK) && !transfer->buffers.is_vector)
        return read_all(thread, file, transfer);
    if (network_is_readable(guest, file))
        return file == guest->state.session.file ? session_read(guest, transfer) : 0;
    uint64_t limit = socket_options_time_limit(socket);
    if (!limit || (file->flags & O_NONBLOCK) || (transfer->flags & MSG_DONTWAIT))
        return emulated_wait(thread, file, transfer);
    return scheduler_wait(thread,
                          (struct wait){clock_now(guest) + limit, -EAGAIN, .for_files = true});
}

static struct address sender_for(const struct network_socket *socket)
{
    return socket->type == SOCK_DGRAM ? session_peer() : (struct address){0};
}

static long receive_plain(struct thread *thread, struct file *file, const struct syscall *call)
{
    struct address sender = sender_for(file->object);
    long result = network_messages_read(
        thread, file, &(struct file_transfer){buffers_of(call), .flags = (int)call->arg[3]});
    return result >= 0 && address_tell(&sender, call->arg[4], call->arg[5]) ? -EFAULT : result;
}

// Of all ancillary data, servers depend only on the address that a datagram was sent to.
static size_t tell_destination(const struct network_socket *socket, const struct msghdr *header)
{
    struct address own = address_reachable(socket->local);
    struct {
        struct control_header {
            size_t size;
            int level, type;
        } header;
        union {
            struct in_pktinfo ipv4;
            struct in6_pktinfo ipv6;
        };
    } data = {0};
    if (socket->family == AF_INET && socket_options_has(socket, IPPROTO_IP, IP_PKTINFO)) {
        data.header = (struct control_header){CMSG_LEN(sizeof data.ipv4), IPPROTO_IP, IP_PKTINFO};
        data.ipv4 = (struct in_pktinfo){LOOPBACK_INDEX, own.as.ipv4.sin_addr, own.as.ipv4.sin_addr};
    } else if (socket->family == AF_INET6 &&
               socket_options_has(socket, IPPROTO_IPV6, IPV6_RECVPKTINFO)) {
        data.header =
            (struct control_header){CMSG_LEN(sizeof data.ipv6), IPPROTO_IPV6, IPV6_PKTINFO};
        data.ipv6 = (struct in6_pktinfo){own.as.ipv6.sin6_addr, LOOPBACK_INDEX};
    }
    size_t size = data.header.size;
    if (socket->type != SOCK_DGRAM || size > header->msg_controllen ||
        copy_out((uint64_t)header->msg_control, &data, size))
        return 0;
    return smaller(CMSG_ALIGN(size), header->msg_controllen);
}

static struct buffers buffers_in(const struct msghdr *header)
{
    return (struct buffers){(uint64_t)header->msg_iov, header->msg_iovlen, true};
}

static long receive_message(struct thread *thread, struct file *file, uint64_t address, int flags)
{
    const struct network_socket *socket = file->object;
    struct msghdr header;
    if (copy_in(&header, address, sizeof header))
        return -EFAULT;
    struct file_transfer transfer = {buffers_in(&header), .flags = flags};
    long result = network_messages_read(thread, file, &transfer);
    if (result < 0)
        return result;
    struct address sender = sender_for(socket);
    address_tell(&sender, (uint64_t)header.msg_name, (uint64_t)&header.msg_namelen);
    header.msg_controllen = tell_destination(socket, &header);
    header.msg_flags = transfer.was_cut ? MSG_TRUNC : 0;
    return copy_out(address, &header, sizeof header) ? -EFAULT : result;
}

// Sending.

static long send_datagram(struct guest *guest, struct file *file, struct buffers buffers,
                          const struct address *peer)
{
    struct network_socket *socket = file->object;
    long size = buffers_size(buffers), result = network_reach(guest, file, peer);
    if (size > MAX_DATAGRAM_BYTES && socket->family != AF_UNIX)
        return -EMSGSIZE;
    network_give_port(guest, socket);
    if (result == REACHES_SESSION)
        return session_write(guest, buffers);
    if (result != -ECONNREFUSED || socket->family == AF_UNIX)
        return result;
    if (socket->remote.size) {
        socket->error = ECONNREFUSED;
        emulated_note_change(guest, file);
    }
    return size;
}

static long send_to(struct thread *thread, struct file *file, const struct file_transfer *transfer,
                    uint64_t name, uint32_t name_size)
{
    struct guest *guest = thread->guest;
    const struct network_socket *socket = file->object;
    if (socket->type == SOCK_DGRAM) {
        struct address peer = socket->remote;
        long failure = name && name_size ? address_read(&peer, socket->family, name, name_size)
                       : peer.size       ? 0
                                         : -EDESTADDRREQ;
        return failure ? failure : send_datagram(guest, file, transfer->buffers, &peer);
    }
    if (socket->remote.size && !socket->has_stopped_writing)
        return session_write(guest, transfer->buffers);
    if (!(transfer->flags & MSG_NOSIGNAL))
        pending_add(guest, thread->task, &(siginfo_t){.si_signo = SIGPIPE});
    return -EPIPE;
}

long network_messages_write(struct thread *thread, struct file *file,
                            struct file_transfer *transfer)
{
    return send_to(thread, file, transfer, 0, 0);
}

static long send_message(struct thread *thread, struct file *file, uint64_t address, int flags)
{
    struct msghdr header;
    if (copy_in(&header, address, sizeof header))
        return -EFAULT;
    return send_to(thread, file, &(struct file_transfer){buffers_in(&header), .flags = flags},
                   (uint64_t)header.msg_name, header.msg_namelen);
}

// recvmmsg gives one message, as there never are more.
static long move_several(struct thread *thread, struct file *file, const struct syscall *call)
{
    bool sends = call->number == __NR_sendmmsg;
    uint32_t count = 0;
    for (; count < smaller((uint32_t)call->arg[2], sends ? UIO_MAXIOV : 1); count++) {
        uint64_t address = call->arg[1] + count * sizeof(struct mmsghdr);
        long result =
            (sends ? send_message : receive_message)(thread, file, address, (int)call->arg[3]);
        if (result < 0)
            return count ? count : result;
        copy_out(address + offsetof(struct mmsghdr, msg_len), &result, sizeof(unsigned));
    }
    return count;
}

long network_messages_serve(struct thread *thread, struct file *file, struct syscall *call)
{
    switch (call->number) {
    case __NR_recvfrom:
        return receive_plain(thread, file, call);
    case __NR_recvmsg:
        return receive_message(thread, file, call->arg[1], (int)call->arg[2]);
    case __NR_sendto:
        return send_to(thread, file,
                       &(struct file_transfer){buffers_of(call), .flags = (int)call->arg[3]},
                       call->arg[4], (uint32_t)call->arg[5]);
    case __NR_sendmsg:
        return send_message(thread, file, call->arg[1], (int)call->arg[2]);
    case __NR_recvmmsg:
    case __NR_sendmmsg:
        return move_several(thread, file, call);
    default:
        return SYSCALL_NOT_SERVED;
    }
}

long network_messages_send_file(struct thread *thread, struct syscall *call)
{
    struct file *to = descriptors_file(thread->guest, call->arg[0]);
    const struct file *from = descriptors_file(thread->guest, call->arg[1]);
    if (!to || to->kind != FILE_NETWORK || !from ||
        (from->kind != FILE_KERNEL && from->kind != FILE_SCRATCH))
        return syscalls_forward_unknown(thread, call);
    uint8_t bytes[SENT_FILE_BYTES];
    uint64_t offset = 0, total = 0;
    if (call->arg[2] && copy_in(&offset, call->arg[2], sizeof offset))
        return -EFAULT;
    for (long size = 1; size > 0 && total < call->arg[3];
         total += (uint64_t)size, offset += (uint64_t)size) {
        struct syscall read = {
            call->arg[2] ? __NR_pread64 : __NR_read,
            {call->arg[1], (uint64_t)bytes, smaller(sizeof bytes, call->arg[3] - total), offset}};
        size = descriptors_forward(thread, &read);
        if (size > 0)
            size = network_messages_write(
                thread, to,
                &(struct file_transfer){.buffers = {(uint64_t)bytes, .count = (uint64_t)size}});
        if (size < 0)
            return total ? (long)total : size;
    }
    return call->arg[2] && copy_out(call->arg[2], &offset, sizeof offset) ? -EFAULT : (long)total;
}
