// One connection to a campaign's two JetStream streams. Every call waits for the server, and
// libnats starts threads, so this is not for a process that fuzzes. After a failure, close the
// link.
#pragma once

#include "sync/nats/access.h"
#include "sync/nats/address.h"
#include "sync/nats/protocol.h"

enum stream {
    STREAM_FINDS,   // keeps the first message of each topic
    STREAM_WORKERS, // keeps the last
};

struct stream_state {
    uint64_t created;     // Unix nanoseconds
    uint64_t first, last; // sequence numbers; `first` is 0 or beyond `last` if it is empty
};

// Valid until the next call. `data` is followed by a NUL.
struct nats_message {
    const char *topic; // NULL if there is no such message, and empty if it is unreadable
    const char *data;
    size_t size;
    uint64_t time; // when the server took it, in Unix nanoseconds
};

struct link *link_open(void);
void link_close(struct link *link);

bool link_connect(struct link *link, const struct cluster_access *access, struct error *error);
// Whether the last failure is one that only the user can fix, such as a wrong password.
bool link_was_refused(const struct link *link);

// Makes the streams, unless they are there.
bool link_provide(struct link *link, struct error *error);
bool link_state(struct link *link, enum stream stream, struct stream_state *state,
                struct error *error);

// The most bytes that the server takes in a message.
size_t link_capacity(const struct link *link);
// Succeeds once the server has stored the message, or has said that it keeps an earlier one.
bool link_put(struct link *link, const char *topic, const void *data, size_t size,
              struct error *error);

bool link_get(struct link *link, enum stream stream, uint64_t sequence,
              struct nats_message *nats_message, struct error *error);
bool link_get_topic(struct link *link, enum stream stream, const char *topic,
                    struct nats_message *nats_message, struct error *error);

// The topics in the workers' stream, up to a limit. The caller frees them.
struct topic *link_workers(struct link *link, size_t *count, struct error *error);
