// The process that talks to the server for one fuzzer. libnats has threads and waits for the
// network, while the fuzzer forks and must never wait; and a fault in parsing what arrives ends
// only the NATS process.
#pragma once

#include "base/error.h"
#include "sync/nats/access.h"
#include "sync/nats/mailbox.h"
#include "sync/nats/protocol.h"

struct nats_config {
    const struct cluster_access *access;
    const char *path; // of the instance
    struct build build;
    struct nats_mailbox *mailbox;
};

enum nats_event_kind {
    NATS_EVENT_NOTE,
    NATS_EVENT_JOINED,
    NATS_EVENT_TROUBLE, // that may pass by itself
    NATS_EVENT_REFUSED, // until the user fixes something
    NATS_EVENT_DONE,    // the server has everything; there is no text
};

struct nats_event {
    enum nats_event_kind kind;
    struct error text;
};

// For a process that was just forked. Sends events over `socket`, which keeps message boundaries.
// Once the other end is shut down, it publishes what is left and ends.
_Noreturn void nats_process_run(const struct nats_config *nats_config, int socket);
