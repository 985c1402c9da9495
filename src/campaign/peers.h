// All the peers of one campaign, which its configuration chooses.
#pragma once

#include "campaign/campaign.h"
#include "store/store.h"
#include "sync/peer.h"
#include "target/workload.h"

// A zeroed struct has no peers.
struct peers {
    struct peer **items;
    size_t count, capacity;
    struct target *target;
};

// The target has run by now, so the workload knows its modules. The arguments must outlive the
// peers, which must be closed even after a failure.
bool peers_open(struct peers *peers, const struct campaign_config *config,
                struct workload *workload, const struct store *store, struct error *error);
void peers_close(struct peers *peers);

void peers_found(const struct peers *peers);

// The inputs of them all.
struct source peers_source(struct peers *peers);
