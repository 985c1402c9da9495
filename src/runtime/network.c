#include "runtime/network.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "runtime/guest.h"
#include "runtime/network_messages.h"
#include "runtime/scratch_paths.h"
#include "runtime/socket_options.h"

enum {
    FIRST_FREE_PORT = 49152,
    FIRST_INTERFACE_REQUEST = 0x8900,
    LAST_INTERFACE_REQUEST = 0x89ff,
};

long network_create(struct guest *guest, int family, int type, int flags)
{
    struct network_socket *socket =
        POOL_NEW(guest, struct network_socket, family, type, .local = address_wildcard(family));
    return descriptors_add(guest,
                           (struct file){FILE_NETWORK, .flags = flags | O_RDWR, .object = socket});
}

// Names.

static bool is_named(const struct network_socket *socket)
{
    return address_port(&socket->local) ||
           (socket->family == AF_UNIX && socket->local.size > sizeof(sa_family_t));
}

void network_give_port(struct guest *guest, struct network_socket *socket)
{
    if (!is_named(socket))
        socket->local = address_with_port(
            socket->local, (uint16_t)(FIRST_FREE_PORT + guest->state.ports_given++ % 16384));
}

// Whether what is sent to `address` would reach the socket.
static bool covers(const struct network_socket *socket, const struct address *address)
{
    if (!is_named(socket) || address_port(&socket->local) != address_port(address))
        return false;
    bool is_same_family = socket->family == address->as.any.sa_family;
    bool takes_both =
        socket->family == AF_INET6 && !socket_options_has(socket, IPPROTO_IPV6, IPV6_V6ONLY);
    return address_equal(&socket->local, address) ||
           (address_is_wildcard(&socket->local) && (is_same_family || takes_both));
}

static const struct network_socket *find_receiver(struct guest *guest, int type,
                                                  const struct address *address)
{
    FOR_EACH_FILE (file, &guest->state.descriptors) {
        const struct network_socket *socket = file->kind == FILE_NETWORK ? file->object : NULL;
        if (socket && socket->type == type && !socket->remote.size && covers(socket, address))
            return socket;
    }
    return NULL;
}

static long make_socket_file(struct guest *guest, const char *text)
{
    struct scratch_path path;
    scratch_paths_locate(guest, AT_FDCWD, text, &path);
    if (path.place == OUTSIDE_SCRATCH)
        return SHARED->setup.writes_outside ? 0 : -EROFS;
    long result = scratch_paths_make_socket(guest, &path);
    return result == -EEXIST ? -EADDRINUSE : result;
}

static void carry_session(struct guest *guest, struct file *file, enum session_stage stage)
{
    guest->state.session.file = file;
    guest->state.session.stage = stage;
    guest->state.session.empty_looks = 0;
}

static bool is_unclaimed(const struct guest *guest)
{
    return !guest->state.session.file && guest->state.session.stage == SESSION_UNCONNECTED;
}

static long bind_socket(struct guest *guest, struct file *file, const struct syscall *call)
{
    struct network_socket *socket = file->object;
    struct address address;
    long failure = is_named(socket) ? -EINVAL
                                    : address_read(&address, socket->family, call->arg[1],
                                                   (uint32_t)call->arg[2]);
    if (failure)
        return failure;
    bool may_share =
        socket_options_has(socket, SOL_SOCKET, SO_REUSEPORT) ||
        (socket->type == SOCK_DGRAM && socket_options_has(socket, SOL_SOCKET, SO_REUSEADDR));
    if (socket->family == AF_UNIX && *address.as.local.sun_path)
        failure = make_socket_file(guest, address.as.local.sun_path);
    else if (!may_share && find_receiver(guest, socket->type, &address))
        failure = -EADDRINUSE;
    if (failure)
        return failure;
    socket->local = address;
    socket->has_own_name = is_named(socket);
    if (socket->has_own_name && socket->type == SOCK_DGRAM &&
        session_meets(ENDPOINT_SERVER, socket->type, &address) && is_unclaimed(guest))
        carry_session(guest, file, SESSION_OPEN);
    network_give_port(guest, socket);
    return 0;
}

// Connections.

static long listen_on(struct guest *guest, struct file *file)
{
    struct network_socket *socket = file->object;
    if (socket->type == SOCK_DGRAM || socket->remote.size)
        return socket->type == SOCK_DGRAM ? -EOPNOTSUPP : -EINVAL;
    network_give_port(guest, socket);
    socket->is_listening = true;
    // A port that the kernel chooses would be another in a native run.
    if (socket->has_own_name && session_meets(ENDPOINT_SERVER, socket->type, &socket->local) &&
        is_unclaimed(guest))
        carry_session(guest, file, SESSION_UNCONNECTED);
    return 0;
}

bool network_is_readable(struct guest *guest, const struct file *file)
{
    struct network_socket *socket = file->object;
    socket->is_awaited = true;
    return (file == guest->state.session.file && session_is_readable(guest)) ||
           socket->has_stopped_reading;
}

static long accept_peer(struct thread *thread, struct file *file, const struct syscall *call)
{
    struct guest *guest = thread->guest;
    const struct network_socket *listener = file->object;
    int flags = call->number == __NR_accept4 ? (int)call->arg[3] : 0;
    if (!listener->is_listening || listener->has_stopped_reading ||
        (flags & ~(SOCK_CLOEXEC | SOCK_NONBLOCK)))
        return -EINVAL;
    if (!network_is_readable(guest, file))
        return emulated_wait(thread, file, &(struct file_transfer){.flags = 0});
    struct address peer = session_peer();
    if (!descriptors_have_room(guest, 1) || address_tell(&peer, call->arg[1], call->arg[2]))
        return SYSCALL_NOT_SERVED;

    long fd = network_create(guest, listener->family, listener->type, flags);
    struct file *connection = descriptors_file(guest, (uint64_t)fd);
    *(struct network_socket *)connection->object = (struct network_socket){
        listener->family, listener->type, address_reachable(listener->local), peer,
        .options = listener->options};
    carry_session(guest, connection, SESSION_OPEN);
    return fd;
}

long network_reach(struct guest *guest, struct file *file, const struct address *peer)
{
    struct network_socket *socket = file->object;
    const char *path = peer->as.local.sun_path;
    struct address own = session_peer();
    bool is_service = socket->family == AF_UNIX &&
                      (string_equal(path, NSCD_SOCKET) || string_equal(path, "/dev/log"));
    if (is_service)
        return -ENOENT;
    if (SHARED->setup.endpoint.role == ENDPOINT_SERVER && socket->type == SOCK_DGRAM &&
        address_equal(peer, &own))
        return REACHES_SESSION;
    bool is_local =
        socket->family == AF_UNIX || address_is_loopback(peer) || address_is_wildcard(peer);
    if (is_local && find_receiver(guest, socket->type, peer))
        return SYSCALL_NOT_SERVED;
    if (session_meets(ENDPOINT_CLIENT, socket->type, peer) &&
        (is_unclaimed(guest) || file == guest->state.session.file)) {
        if (is_unclaimed(guest))
            carry_session(guest, file, SESSION_OPEN);
        return REACHES_SESSION;
    }
    if (socket->family == AF_UNIX)
        return *path ? -ENOENT : -ECONNREFUSED;
    return is_local ? -ECONNREFUSED : -ENETUNREACH;
}

static long connect_to(struct guest *guest, struct file *file, const struct syscall *call)
{
    struct network_socket *socket = file->object;
    struct address peer;
    bool is_udp = socket->type == SOCK_DGRAM && socket->family != AF_UNIX;
    long result = address_read(&peer, socket->family, call->arg[1], (uint32_t)call->arg[2]);
    if (is_udp && result && peer.as.any.sa_family == AF_UNSPEC)
        return socket->remote.size = 0;
    if (result || (socket->remote.size && !is_udp))
        return result ? result : -EISCONN;
    // Resolvers connect a datagram socket only to learn their own address.
    result = is_udp ? (address_is_loopback(&peer) || session_is_endpoint(&peer) ? 0 : -ENETUNREACH)
                    : network_reach(guest, file, &peer);
    if (result < 0)
        return result;
    network_give_port(guest, socket);
    socket->local = address_reachable(socket->local);
    socket->remote = peer;
    bool is_tcp = !is_udp && socket->family != AF_UNIX;
    return is_tcp && (file->flags & O_NONBLOCK) ? -EINPROGRESS : 0;
}

// The rest.

static long shut_down(struct guest *guest, struct file *file, uint32_t how)
{
    struct network_socket *socket = file->object;
    if (how > SHUT_RDWR || (!socket->remote.size && !socket->is_listening))
        return how > SHUT_RDWR ? -EINVAL : -ENOTCONN;
    socket->has_stopped_reading |= how != SHUT_WR;
    socket->has_stopped_writing |= how != SHUT_RD;
    if (socket->has_stopped_writing && file == guest->state.session.file &&
        guest->state.session.stage == SESSION_OPEN)
        session_end(guest);
    emulated_note_change(guest, file);
    return 0;
}

// Any socket of the kernel's can tell about the interfaces.
static long ask_about_interfaces(struct guest *guest, const struct syscall *call)
{
    if (!guest->interface_socket)
        guest->interface_socket = sys(socket, AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return sys(ioctl, guest->interface_socket, call->arg[1], call->arg[2]);
}

static long control(struct guest *guest, const struct file *file, const struct syscall *call)
{
    const struct session *session = &guest->state.session;
    uint32_t request = (uint32_t)call->arg[1];
    int count = request == FIONREAD && file == session->file && session->has_message
                    ? (int)session->rest.size
                    : 0;
    if (request == FIONREAD || request == SIOCOUTQ || request == SIOCATMARK)
        return copy_out(call->arg[2], &count, sizeof count);
    if (request == SIOCSPGRP)
        return 0;
    return request >= FIRST_INTERFACE_REQUEST && request <= LAST_INTERFACE_REQUEST
               ? ask_about_interfaces(guest, call)
               : -ENOTTY;
}

static long serve(struct thread *thread, struct file *file, struct syscall *call)
{
    struct guest *guest = thread->guest;
    struct network_socket *socket = file->object;
    switch (call->number) {
    case __NR_bind:
        return bind_socket(guest, file, call);
    case __NR_listen:
        return listen_on(guest, file);
    case __NR_accept:
    case __NR_accept4:
        return accept_peer(thread, file, call);
    case __NR_connect:
        return connect_to(guest, file, call);
    case __NR_shutdown:
        return shut_down(guest, file, (uint32_t)call->arg[1]);
    case __NR_getsockname:
        return address_tell(&socket->local, call->arg[1], call->arg[2]);
    case __NR_getpeername:
        return socket->remote.size ? address_tell(&socket->remote, call->arg[1], call->arg[2])
                                   : -ENOTCONN;
    case __NR_setsockopt:
        return socket_options_set(guest, socket, call);
    case __NR_getsockopt:
        return socket_options_get(socket, call);
    case __NR_ioctl:
        return control(guest, file, call);
    case __NR_fcntl: // no urgent data ever comes
        return (int)call->arg[1] == F_SETOWN ? 0 : SYSCALL_NOT_SERVED;
    case __NR_fchmod:
    case __NR_fchown:
        return 0;
    default:
        return network_messages_serve(thread, file, call);
    }
}

static uint32_t poll_socket(struct thread *thread, const struct file *file, uint32_t wanted)
{
    const struct network_socket *socket = file->object;
    const struct session *session = &thread->guest->state.session;
    uint32_t events = (wanted & (POLLIN | POLLRDNORM)) && network_is_readable(thread->guest, file)
                          ? POLLIN | POLLRDNORM
                          : 0;
    if (socket->is_listening)
        return events;
    events |= POLLOUT | POLLWRNORM | (socket->error ? POLLERR : 0);
    if (socket->type == SOCK_DGRAM)
        return events;
    bool is_at_end =
        socket->has_stopped_reading || (file == session->file && session->stage == SESSION_ENDED);
    return events | (is_at_end ? POLLRDHUP : 0) |
           (!socket->remote.size || (is_at_end && socket->has_stopped_writing) ? POLLHUP : 0);
}

static void close_socket(struct guest *guest, struct file *file)
{
    if (file == guest->state.session.file)
        session_drop(guest);
    POOL_DELETE(guest, (struct network_socket *)file->object);
}

// Handing over to the kernel.

static long open_real(const struct network_socket *socket, struct address local)
{
    long fd = sys(socket, socket->family, socket->type, 0);
    socket_options_apply(socket, fd);
    sys(setsockopt, fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (socket->family == AF_UNIX && *local.as.local.sun_path)
        sys(unlink, local.as.local.sun_path);
    if (is_named(socket))
        sys(bind, fd, &local.as, local.size);
    return fd;
}

// By a listener of its own, so this goes before the guest's.
static long accept_real(struct guest *guest, const struct network_socket *socket)
{
    long listener = open_real(socket, address_of(&SHARED->setup.endpoint));
    sys(listen, listener, 1);
    session_release(guest);
    long fd = sys(accept, listener, NULL, NULL);
    sys(close, listener);
    return fd;
}

static long make_real(struct guest *guest, struct file *file)
{
    const struct network_socket *socket = file->object;
    bool is_connection = file == guest->state.session.file && socket->remote.size;
    if (is_connection && SHARED->setup.endpoint.role == ENDPOINT_SERVER &&
        socket->type != SOCK_DGRAM)
        return accept_real(guest, socket);
    long fd = open_real(socket, socket->local);
    if (socket->is_listening)
        sys(listen, fd, SOMAXCONN);
    if (is_connection)
        session_release(guest);
    if (socket->remote.size && (SHARED->setup.endpoint.role == ENDPOINT_CLIENT || !is_connection))
        sys(connect, fd, &socket->remote.as, socket->remote.size);
    return fd;
}

const struct file_type network_type = {
    S_IFSOCK | ACCESSPERMS,
    network_messages_read,
    network_messages_write,
    serve,
    poll_socket,
    close_socket,
    make_real,
};
