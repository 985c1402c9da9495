#include "runtime/socket_options.h"

#include <netinet/tcp.h>

#include "runtime/guest.h"

enum {
    BUFFER_BYTES = 208 << 10,
    LOOPBACK_SEGMENT_BYTES = 32768,
    USUAL_HOPS = 64,
};

static struct socket_option *find(const struct network_socket *socket, int level, int name)
{
    struct socket_option *option = socket->options;
    while (option && (option->level != level || option->name != name))
        option = option->next;
    return option;
}

// The list is shared with the sockets that a listener has accepted, so it only grows, at its head.
long socket_options_set(struct guest *guest, struct network_socket *socket,
                        const struct syscall *call)
{
    struct socket_option option = {
        socket->options, (int)call->arg[1], (int)call->arg[2],
        .size = (uint32_t)smaller((uint32_t)call->arg[4], sizeof option.value)};
    if (copy_in(option.value, call->arg[3], option.size))
        return -EFAULT;
    bool is_foreign =
        option.level == IPPROTO_TCP    ? socket->family == AF_UNIX || socket->type != SOCK_STREAM
        : option.level == IPPROTO_IPV6 ? socket->family != AF_INET6
                                       : option.level == IPPROTO_IP && socket->family == AF_UNIX;
    if (is_foreign)
        return socket->family == AF_UNIX ? -EOPNOTSUPP : -ENOPROTOOPT;
    socket->options = memcpy(pool_take(guest, sizeof option), &option, sizeof option);
    return 0;
}

bool socket_options_has(const struct network_socket *socket, int level, int name)
{
    const struct socket_option *option = find(socket, level, name);
    return option && option->size && option->value[0];
}

uint64_t socket_options_time_limit(const struct network_socket *socket)
{
    const struct socket_option *option = find(socket, SOL_SOCKET, SO_RCVTIMEO);
    struct timeval limit = {0};
    if (option)
        memcpy(&limit, option->value, sizeof limit);
    return nanoseconds_of(timespec_of_timeval(limit));
}

static int usual_number(struct network_socket *socket, int level, int name)
{
    if (level == IPPROTO_TCP)
        return name == TCP_MAXSEG ? LOOPBACK_SEGMENT_BYTES : 0;
    if (level != SOL_SOCKET)
        return name == (level == IPPROTO_IP ? IP_TTL : IPV6_UNICAST_HOPS) ? USUAL_HOPS : 0;
    int error = socket->error;
    switch (name) {
    case SO_ERROR:
        socket->error = 0;
        return error;
    case SO_TYPE:
        return socket->type;
    case SO_DOMAIN:
        return socket->family;
    case SO_PROTOCOL:
        return socket->family == AF_UNIX     ? 0
               : socket->type == SOCK_STREAM ? IPPROTO_TCP
                                             : IPPROTO_UDP;
    case SO_ACCEPTCONN:
        return socket->is_listening;
    case SO_SNDBUF:
    case SO_RCVBUF:
        return BUFFER_BYTES;
    default:
        return 0;
    }
}

long socket_options_get(struct network_socket *socket, const struct syscall *call)
{
    int level = (int)call->arg[1], name = (int)call->arg[2];
    union {
        int number;
        struct ucred peer;
        struct tcp_info info;
    } value;
    memset(&value, 0, sizeof value);
    uint32_t size = sizeof value.number, room;
    const struct socket_option *option = find(socket, level, name);
    if (option) {
        memcpy(&value, option->value, size = option->size);
    } else if (level == SOL_SOCKET && name == SO_PEERCRED) {
        value.peer =
            (struct ucred){1, SHARED->setup.input_status.st_uid, SHARED->setup.input_status.st_gid};
        size = sizeof value.peer;
    } else if (level == IPPROTO_TCP && name == TCP_INFO) {
        value.info.tcpi_state = socket->remote.size    ? TCP_ESTABLISHED
                                : socket->is_listening ? TCP_LISTEN
                                                       : TCP_CLOSE;
        size = sizeof value.info;
    } else if (level == SOL_SOCKET &&
               (name == SO_RCVTIMEO || name == SO_SNDTIMEO || name == SO_LINGER)) {
        size = name == SO_LINGER ? sizeof(struct linger) : sizeof(struct timeval);
    } else {
        value.number = usual_number(socket, level, name);
        size = level == IPPROTO_IP && name == IP_OPTIONS ? 0 : size;
    }
    if (copy_in(&room, call->arg[4], sizeof room))
        return -EFAULT;
    size = (uint32_t)smaller(size, room);
    return copy_out(call->arg[3], &value, size) || copy_out(call->arg[4], &size, sizeof size)
               ? -EFAULT
               : 0;
}

void socket_options_apply(const struct network_socket *socket, long fd)
{
    for (const struct socket_option *option = socket->options; option; option = option->next)
        if (find(socket, option->level, option->name) == option)
            sys(setsockopt, fd, option->level, option->name, option->value, option->size);
}
