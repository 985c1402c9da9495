// How far a worker has got with a cluster, kept in .cluster/cursor. Losing it only repeats work.
#pragma once

#include "store/instance.h"
#include "sync/nats/protocol.h"

// A zeroed struct is at the beginning.
struct cluster_cursor {
    // All that was read or published lies at or before the anchor, the stream's last message when
    // we last looked. As long as the server has that, it has forgotten nothing.
    uint64_t created;               // the stream's birth, in Unix nanoseconds
    uint64_t anchor, anchor_time;   // a sequence number, and that message's time
    uint64_t judged;                // the sequence number up to which we have run the messages
    uint64_t published[FIND_KINDS]; // the ids of the next files in queue/ and crashes/
    uint64_t build;                 // a hash of what they were run on
};

// Text that is not a cursor gives the beginning.
struct cluster_cursor cursor_parse(const char *text);
struct cluster_cursor cursor_load(const char *instance_path);
void cursor_save(const struct cluster_cursor *cursor, const char *instance_path);
