// The process that talks to the server for one fuzzer. libnats has threads and waits for the
// network, while the fuzzer forks and must never wait; and a fault in parsing what arrives ends
// only the courier.
#pragma once

#include "base/error.h"
#include "sync/nats/access.h"
#include "sync/nats/mailbox.h"
#include "sync/nats/protocol.h"

struct commission {
    const struct cluster_access *access;
    const char *path; // of the instance
    struct build build;
    struct mailbox *mailbox;
};

enum tidings_kind {
    TIDINGS_NOTE,
    TIDINGS_JOINED,
    TIDINGS_TROUBLE, // that may pass by itself
    TIDINGS_REFUSED, // until the user mends something
    TIDINGS_DONE,    // the server has everything; there is no text
};

struct tidings {
    enum tidings_kind kind;
    struct error text;
};

// For a process that was just forked. Sends tidings over `socket`, which keeps message boundaries.
// Once the other end is shut down, it publishes what is left and ends.
_Noreturn void courier_run(const struct commission *commission, int socket);
