// GreyOne's conformance: how many bits the operands of untouched branches have in common. The queue
// has a second dimension for it. An entry stands for a path, and holds the input that conforms best
// on that path; inputs that do as well in other ways are its peers.
#pragma once

#include "fuzz/host.h"
#include "fuzz/operand_matcher.h"

enum {
    MAX_PEERS = 4 // of one entry; a new one then replaces an old one
};

struct conformance {
    uint32_t bits;
    uint64_t pattern; // a hash of how they are spread over the branches
};

// Over the matcher's sites, each in its best turn.
struct conformance conformance_of(const struct operand_matcher *matcher, struct operand_log log);

struct conformance_node {
    struct conformance conformance; // the entry's, when it was last measured
    bool measured;
    uint32_t cursor;           // the byte at which taint inference goes on
    uint8_t *peers[MAX_PEERS]; // of the entry's size
    uint64_t peer_patterns[MAX_PEERS];
    uint32_t peer_count;
};

// Offers an input with the entry's path and size, which may replace the entry's.
void node_offer(struct conformance_node *node, struct entry *entry, const uint8_t *data,
                struct conformance conformance, struct random *random);

// The entry's bytes, or a peer's.
const uint8_t *node_pick(const struct conformance_node *node, const struct entry *entry,
                         struct random *random);

// A scheduler that holds the nodes. It takes over `inner`, and leans its choices towards entries
// of high conformance.
struct conformance_queue;
struct conformance_queue *conformance_queue_open(struct scheduler *inner);
struct scheduler *conformance_scheduler(struct conformance_queue *queue);

// Valid until the next call.
struct conformance_node *node_of(struct conformance_queue *queue, const struct entry *entry);
