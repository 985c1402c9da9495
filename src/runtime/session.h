// Plays the input to the guest as a session (abi/session.h), one step each time that all of its
// threads wait: a connection, each message, and the end of the stream. Then the run is over.
//
// The snapshot comes just before the first message, so a server has accepted and greeted by then.
#pragma once

#include "runtime/network.h"

enum session_stage {
    SESSION_UNCONNECTED,
    SESSION_OFFERED, // a connection waits to be accepted
    SESSION_OPEN,
    SESSION_ENDED,   // by us, after the last message
    SESSION_DROPPED, // by the guest
};

// A zeroed struct has not begun.
struct session {
    enum session_stage stage;
    struct file *file;                   // that carries it, or listens for it; or NULL
    uint32_t offset;                     // of the next message, in the input
    struct session_message rest;         // of the last
    bool has_message;                    // which is not the same, for an empty datagram
    uint32_t empty_looks;                // since the last step
    uint32_t dialogue_size, reply_start; // the second is that of the last part, if that is a reply
    bool is_replying;
    bool is_released;
};

enum session_step {
    SESSION_STEPPED,
    SESSION_NEEDS_SNAPSHOT,
    SESSION_WAITS, // for the clock
    SESSION_IS_OVER,
};

// All threads wait, and the clock would next jump by this much, or NEVER.
enum session_step session_advance(struct guest *guest, uint64_t jump);
// For a guest that never waits but keeps looking, before its next call. May give
// SYSCALL_NOT_SERVED.
long session_serve_busy_guest(struct thread *thread);
void session_begin_run(struct guest *guest);

// The guest is binding or listening, or has a peer in mind. True if that is the session's endpoint.
bool session_meets(enum endpoint_role role, int type, const struct address *address);
bool session_is_endpoint(const struct address *address);
// Our own address, as the guest sees it.
struct address session_peer(void);

// For the file that carries it.
bool session_is_readable(struct guest *guest);
long session_read(struct guest *guest, struct file_transfer *transfer);
long session_write(struct guest *guest, struct buffers buffers);
// The guest will send no more, so nor will we.
void session_end(struct guest *guest);
// With no descriptor left for it.
void session_drop(struct guest *guest);

// Has the fuzzer play the rest over a real socket.
void session_release(struct guest *guest);
