// The sockets of a target whose input is a session, or is being searched for one. None reaches the
// kernel. One socket carries the session (session.h); the rest are as in an empty network.
#pragma once

#include "runtime/addresses.h"
#include "runtime/emulated.h"

struct network_socket {
    int family, type;
    struct address local, remote;
    bool is_listening, has_own_name; // the second: the guest has chosen `local`
    bool is_awaited;                 // the guest has looked for something to read or accept
    bool has_stopped_reading, has_stopped_writing;
    int error; // for SO_ERROR
    struct socket_option {
        struct socket_option *next;
        int level, name;
        uint32_t size;
        uint8_t value[40];
    } * options;
};

static inline bool network_is_emulated(void)
{
    return SHARED->setup.input_route == INPUT_ON_SOCKET;
}

long network_create(struct guest *guest, int family, int type, int flags);
// Unless it has a name.
void network_give_port(struct guest *guest, struct network_socket *socket);
bool network_is_readable(struct guest *guest, const struct file *file);

enum {
    REACHES_SESSION = 1
};

// For connecting or sending. Gives that, an errno, or SYSCALL_NOT_SERVED for the guest itself.
long network_reach(struct guest *guest, struct file *file, const struct address *peer);
