// What a NATS process does while it is connected: inputs from the stream into the mailbox, and
// findings and statistics from the campaign's directory into the streams. The directory is the only
// outbox, so an outage of any length costs no memory and a kill loses nothing.
#pragma once

#include "base/log.h"
#include "base/map.h"
#include "sync/inbox.h"
#include "sync/nats/cursor.h"
#include "sync/nats/link.h"
#include "sync/nats/mailbox.h"

// Set the first four, and zero the rest.
struct exchange {
    const char *path; // of the instance
    const struct build *build;
    struct nats_mailbox *mailbox;
    const struct log *log;

    struct link *link;
    struct cluster_cursor cursor;   // only what the anchor vouches for
    uint64_t fetched;               // the sequence number up to which the mailbox has been filled
    uint64_t published[FIND_KINDS]; // as in the cursor, but up to this moment
    struct inbox folders[FIND_KINDS];
    unsigned finds;       // the mailbox's count, when we last looked at the folders
    struct map stored;    // the digests of topics that the stream is known to have
    struct digest report; // of the last one sent
    uint64_t malformed;   // messages
    bool told_of_build, told_of_size, told_of_large_find;
};

// Takes up where the cursor says, or from the beginning if the server has lost what it had. The
// link must be connected, and outlive the exchange, which must be closed even after a failure. An
// exchange may be opened again.
bool exchange_open(struct exchange *exchange, struct link *link, struct error *error);
void exchange_close(struct exchange *exchange);

// Does a bounded share of the work, and says whether more is waiting.
bool exchange_step(struct exchange *exchange, bool *more, struct error *error);
// Publishes all that is left, and the last report.
bool exchange_finish(struct exchange *exchange, struct error *error);
