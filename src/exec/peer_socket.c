#include "exec/peer_socket.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sandbox/loopback.h"
#include "sandbox/namespaces.h"

// Addresses.

struct endpoint endpoint_reachable(const struct endpoint *endpoint)
{
    struct endpoint result = *endpoint;
    struct sockaddr_in *ipv4 = &result.address.ipv4;
    const struct sockaddr_in6 *ipv6 = &endpoint->address.ipv6;
    if (ipv6->sin6_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&ipv6->sin6_addr)) {
        *ipv4 = (struct sockaddr_in){AF_INET, ipv6->sin6_port, {ipv6->sin6_addr.s6_addr32[3]}, {0}};
        result.address_size = sizeof *ipv4;
    } else if (ipv6->sin6_family == AF_INET6 && IN6_IS_ADDR_UNSPECIFIED(&ipv6->sin6_addr)) {
        result.address.ipv6.sin6_addr = in6addr_loopback;
    }
    if (ipv4->sin_family == AF_INET && ipv4->sin_addr.s_addr == htonl(INADDR_ANY))
        ipv4->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return result;
}

static int family_of(const struct peer_socket *peer)
{
    return peer->endpoint.address.any.sa_family;
}

// False for any address but a Unix socket's in the file system.
static bool get_path(const struct peer_socket *peer, char path[PATH_MAX])
{
    const struct sockaddr_un *local = &peer->endpoint.address.local;
    size_t length = strnlen(local->sun_path, sizeof local->sun_path);
    memcpy(path, local->sun_path, length);
    path[length] = '\0';
    return local->sun_family == AF_UNIX && length;
}

// Any other could be the socket of another program.
static bool lies_in_scratch(const struct peer_socket *peer, const char *path)
{
    char resolved[PATH_MAX];
    const char *directory = peer->scratch->directory;
    size_t length = strlen(directory);
    return chdir(directory) == 0 && realpath(path, resolved) &&
           strncmp(resolved, directory, length) == 0 &&
           (!resolved[length] || resolved[length] == '/');
}

// What is called inside the namespaces.

static void set_option(int fd, int level, int option)
{
    setsockopt(fd, level, option, &(int){1}, sizeof(int));
}

static int make_socket(const struct peer_socket *peer)
{
    int fd = socket(family_of(peer), peer->endpoint.type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0)
        set_option(fd, IPPROTO_TCP, TCP_NODELAY);
    return fd;
}

static bool add_address(void *context)
{
    const union socket_address *address = &((struct peer_socket *)context)->endpoint.address;
    const struct in_addr *ipv4 = &address->ipv4.sin_addr;
    const struct in6_addr *ipv6 = &address->ipv6.sin6_addr;
    if (address->any.sa_family == AF_INET6)
        return loopback_add_address(AF_INET6, ipv6, sizeof *ipv6);
    return ntohl(ipv4->s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET ||
           loopback_add_address(AF_INET, ipv4, sizeof *ipv4);
}

// A folder that the target has yet to make is judged by its name.
static bool check_path(void *context)
{
    const struct peer_socket *peer = context;
    char path[PATH_MAX], *folder = path;
    if (!get_path(peer, path))
        return true;
    if (chdir(peer->scratch->directory) != 0)
        return false;
    do
        folder = dirname(folder);
    while (access(folder, F_OK) != 0 && errno == ENOENT);
    return lies_in_scratch(peer, folder);
}

static bool start_listening(void *context)
{
    struct peer_socket *peer = context;
    const struct endpoint *endpoint = &peer->endpoint;
    peer->listener = make_socket(peer);
    if (peer->listener < 0 || chdir(peer->scratch->directory) != 0)
        return false;
    set_option(peer->listener, SOL_SOCKET, SO_REUSEADDR);
    umask(0); // the client may change its user
    return bind(peer->listener, &endpoint->address.any, endpoint->address_size) == 0 &&
           (endpoint->type == SOCK_DGRAM || listen(peer->listener, 1) == 0);
}

// A server may answer a datagram from another port, so a socket for UDP stays unconnected.
static bool start_connecting(void *context)
{
    struct peer_socket *peer = context;
    const struct endpoint *endpoint = &peer->endpoint;
    char path[PATH_MAX];
    bool is_datagram = endpoint->type == SOCK_DGRAM,
         is_udp = is_datagram && family_of(peer) != AF_UNIX;
    if ((get_path(peer, path) && !lies_in_scratch(peer, path)) ||
        (is_udp && !loopback_has_udp_port(endpoint_port(endpoint))))
        return false;
    peer->fd = make_socket(peer);
    if (peer->fd < 0)
        return false;
    if (is_udp) {
        peer->partner = endpoint->address;
        peer->partner_size = endpoint->address_size;
        return true;
    }
    // With only a family, the kernel chooses a name, to which the server can reply.
    if (is_datagram && bind(peer->fd, &endpoint->address.any, sizeof(sa_family_t)) != 0)
        return false;
    return connect(peer->fd, &endpoint->address.any, endpoint->address_size) == 0 ||
           errno == EINPROGRESS;
}

// The socket.

static bool check_address(struct peer_socket *peer, struct error *error)
{
    const struct sandbox *sandbox = &peer->scratch->sandbox;
    if (family_of(peer) == AF_UNIX)
        return spaces_call(sandbox, check_path, peer) ||
               fail(error, "the target's Unix socket lies outside its scratch directory, where a "
                           "native run cannot use it; give the target a relative path for it");
    if (!endpoint_port(&peer->endpoint))
        return fail(error, "the target leaves its port to the kernel, so a native run cannot be "
                           "reached; give the target a fixed port");
    return spaces_call(sandbox, add_address, peer) ||
           fail(error,
                "cannot add the target's address to its private network: %s; have the target use "
                "127.0.0.1",
                strerror(errno));
}

bool peer_socket_open(struct peer_socket *peer, struct scratch *scratch,
                      const struct endpoint *endpoint, struct error *error)
{
    *peer = (struct peer_socket){scratch, endpoint_reachable(endpoint), .listener = -1, .fd = -1};
    if (!spaces_add_network(&scratch->sandbox, error) || !check_address(peer, error))
        return false;
    return endpoint->role != ENDPOINT_CLIENT ||
           spaces_call(&scratch->sandbox, start_listening, peer) ||
           fail(error,
                "cannot listen where the target connects: %s; have it use 127.0.0.1, or a socket "
                "in its working directory",
                strerror(errno));
}

static void release(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

// A fork of ours may hold a copy for a moment, so closing alone would not free the address.
static void stop_listening(struct peer_socket *peer)
{
    if (peer->listener >= 0)
        shutdown(peer->listener, SHUT_RDWR);
    release(&peer->listener);
}

void peer_socket_close(struct peer_socket *peer)
{
    stop_listening(peer);
    release(&peer->fd);
}

// Only the first connection is served, and later ones are refused.
static bool take_client(struct peer_socket *peer)
{
    if (poll(&(struct pollfd){peer->listener, POLLIN, 0}, 1, 0) <= 0)
        return false;
    if (peer->endpoint.type == SOCK_DGRAM) {
        peer->fd = peer->listener;
        peer->listener = -1;
        return true;
    }
    peer->fd = accept4(peer->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (peer->fd >= 0)
        stop_listening(peer);
    return peer->fd >= 0;
}

// TCP does that if nobody listens, and the kernel happens to give us the same port.
static bool has_reached_itself(const struct peer_socket *peer)
{
    struct endpoint own = {.address_size = sizeof own.address};
    return family_of(peer) != AF_UNIX &&
           getsockname(peer->fd, &own.address.any, &own.address_size) == 0 &&
           endpoint_port(&own) == endpoint_port(&peer->endpoint);
}

static bool reach_server(struct peer_socket *peer)
{
    bool ok = peer->fd >= 0 || spaces_call(&peer->scratch->sandbox, start_connecting, peer);
    if (ok && poll(&(struct pollfd){peer->fd, POLLOUT, 0}, 1, 0) <= 0)
        return false;
    int failure = 0;
    if (ok)
        getsockopt(peer->fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    if (!ok || failure == ECONNREFUSED || has_reached_itself(peer))
        release(&peer->fd);
    return peer->fd >= 0;
}

bool peer_socket_connect(struct peer_socket *peer)
{
    return peer->endpoint.role == ENDPOINT_CLIENT ? take_client(peer) : reach_server(peer);
}

struct sending {
    const struct peer_socket *peer;
    const void *bytes;
    size_t size;
    ssize_t sent;
};

static bool send_to_partner(void *context)
{
    struct sending *sending = context;
    const struct peer_socket *peer = sending->peer;
    sending->sent = sendto(peer->fd, sending->bytes, sending->size, MSG_NOSIGNAL,
                           peer->partner_size ? &peer->partner.any : NULL, peer->partner_size);
    return sending->sent >= 0;
}

static bool send_to_path(void *context)
{
    const struct peer_socket *peer = ((struct sending *)context)->peer;
    char path[sizeof peer->partner + 1] = "";
    memcpy(path, peer->partner.local.sun_path, sizeof peer->partner.local.sun_path);
    errno = EACCES;
    return lies_in_scratch(peer, path) && send_to_partner(context);
}

ssize_t peer_socket_send(const struct peer_socket *peer, const void *bytes, size_t size)
{
    struct sending sending = {peer, bytes, size, -1};
    if (peer->partner.any.sa_family == AF_UNIX && peer->partner.local.sun_path[0])
        spaces_call(&peer->scratch->sandbox, send_to_path, &sending);
    else
        send_to_partner(&sending);
    return sending.sent;
}

ssize_t peer_socket_receive(struct peer_socket *peer, void *bytes, size_t size)
{
    union socket_address sender = {0};
    socklen_t sender_size = sizeof sender;
    ssize_t got = recvfrom(peer->fd, bytes, size, 0, &sender.any, &sender_size);
    // Under Nagle's algorithm, the rest of a reply waits for our acknowledgement.
    if (got > 0)
        setsockopt(peer->fd, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
    if (got >= 0 && peer->endpoint.role == ENDPOINT_CLIENT && peer->endpoint.type == SOCK_DGRAM) {
        peer->partner = sender;
        peer->partner_size = sender_size;
    }
    return got;
}

static bool network_has_unread(void *type)
{
    return loopback_has_unread(*(int *)type);
}

// Only a Unix socket goes on counting bytes that have reached the other side.
bool peer_socket_has_unread(const struct peer_socket *peer)
{
    int queued = 0, type = peer->endpoint.type;
    if (peer->fd < 0)
        return false;
    if (family_of(peer) == AF_UNIX)
        return ioctl(peer->fd, SIOCOUTQ, &queued) == 0 && queued > 0;
    return spaces_call(&peer->scratch->sandbox, network_has_unread, &type);
}
