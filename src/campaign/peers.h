// All the peers of one campaign, which the options choose.
#pragma once

#include "cli/command_setup.h"
#include "store/store.h"
#include "sync/peer.h"

// A zeroed struct has no peers.
struct peers {
    struct peer **items;
    size_t count, capacity;
    struct target *target;
};

// The target has run by now, so the set-up knows its modules. The arguments must outlive the peers,
// which must be closed even after a failure.
bool peers_open(struct peers *peers, const struct options *options, struct command_setup *setup,
                const struct store *store, struct error *error);
void peers_close(struct peers *peers);

void peers_found(const struct peers *peers);

// The inputs of them all.
struct source peers_source(struct peers *peers);
