// The rest of a run whose sockets the runtime has had to hand to the kernel. Its session goes on
// over a real socket, and the run is over when the target rests after that.
#pragma once

#include "backends/forkserver/engine.h"
#include "exec/dialogue.h"

// A zeroed struct is closed.
struct real_socket {
    pid_t server;                 // of the target; 0 while closed
    struct socket_driver *driver; // NULL if there is nothing to send
    uint32_t tick_us;             // until the next step
    bool has_whole_session;       // no message went out under emulation
    struct dialogue dialogue;
};

// Answers EVENT_WANTS_SOCKET.
bool real_socket_open(struct real_socket *socket, struct engine *engine, struct input session,
                      struct error *error);
// True when the run is over.
bool real_socket_step(struct real_socket *socket, const struct engine *engine);
// Gives the run's whole dialogue so far, valid until the next call.
struct input real_socket_dialogue(struct real_socket *socket, const struct engine *engine);
void real_socket_close(struct real_socket *socket, struct engine *engine);
