// The input of a network server or client: a sequence of messages, and the socket that they go to.
//
// Messages stand between separators rather than behind lengths. So any bytes are a session, a plain
// file is one message, and whatever mutates or analyses bytes needs to know nothing of this.
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/un.h>

#define SESSION_SEPARATOR "\n<=T1=>\n" // the digit is the format's version

enum {
    SEPARATOR_BYTES = sizeof SESSION_SEPARATOR - 1,
    MAX_DATAGRAM_BYTES = 65507, // a longer message is cut, on a socket that keeps boundaries
};

struct session_message {
    const uint8_t *bytes;
    uint32_t size;
};

// Steps through the messages, from an `*offset` of 0. A separator at the very end starts none. On a
// stream, an empty one is not sent.
static inline bool session_next(const uint8_t *data, uint32_t size, uint32_t *offset,
                                struct session_message *message)
{
    uint32_t start = *offset, end = start;
    if (start >= size)
        return false;
    while (end + SEPARATOR_BYTES <= size &&
           __builtin_memcmp(data + end, SESSION_SEPARATOR, SEPARATOR_BYTES) != 0)
        end++;
    end = end + SEPARATOR_BYTES <= size ? end : size;
    *message = (struct session_message){data + start, end - start};
    *offset = end + SEPARATOR_BYTES;
    return true;
}

union socket_address {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
    struct sockaddr_un local; // a path is as the target gave it, so perhaps relative
};

// A socket of the target's. A zeroed struct is none.
struct endpoint {
    enum endpoint_role {
        ENDPOINT_NONE,
        ENDPOINT_SERVER, // it is bound to `address`, which may be a wildcard
        ENDPOINT_CLIENT, // it connects or sends to `address`
    } role;
    int type; // SOCK_STREAM, SOCK_DGRAM or SOCK_SEQPACKET
    uint32_t address_size;
    union socket_address address;
};

// 0 for a Unix socket.
static inline uint16_t endpoint_port(const struct endpoint *endpoint)
{
    return endpoint->address.any.sa_family == AF_UNIX
               ? 0
               : __builtin_bswap16(endpoint->address.ipv4.sin_port);
}

// A dialogue is a row of these, each followed directly by its bytes. There is one for each message
// that was sent, and one for each datagram or for all that the target wrote in between.
struct __attribute__((packed)) dialogue_part {
    uint8_t is_from_target;
    uint32_t size;
};

enum {
    MAX_DIALOGUE_BYTES = 1 << 20 // the rest is left out
};
