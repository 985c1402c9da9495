// Our end of a real connection to the target, inside the sandbox's private network.
#pragma once

#include "abi/session.h"
#include "sandbox/scratch.h"

struct peer_socket {
    const struct scratch *scratch;
    struct endpoint endpoint;     // with an address that can be reached
    int listener;                 // for a client; or -1
    int fd;                       // never blocks; or -1
    union socket_address partner; // where datagrams go
    socklen_t partner_size;
};

// For a client, starts to listen. Must be closed even after a failure.
bool peer_socket_open(struct peer_socket *peer, struct scratch *scratch,
                      const struct endpoint *endpoint, struct error *error);
void peer_socket_close(struct peer_socket *peer);

// One step towards a connection, without blocking. True once messages can be sent.
bool peer_socket_connect(struct peer_socket *peer);

// As send and recv.
ssize_t peer_socket_send(const struct peer_socket *peer, const void *bytes, size_t size);
ssize_t peer_socket_receive(struct peer_socket *peer, void *bytes, size_t size);

// Whether the target has yet to take something that we have sent.
bool peer_socket_has_unread(const struct peer_socket *peer);

// The same, with the loopback's address for a wildcard, and IPv4's own form for a mapped address.
struct endpoint endpoint_reachable(const struct endpoint *endpoint);
