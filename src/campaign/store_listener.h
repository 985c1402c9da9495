// A campaign's observer: passes what it reports to the store, the peers and the audience.
#pragma once

#include "campaign/display.h"
#include "campaign/peers.h"
#include "triage/bug_list.h"

// Set the pointers and zero the rest.
struct scribe {
    struct store *store;
    struct ledger *ledger;
    const struct peers *peers;
    struct audience *audience;
    const struct campaign *campaign;

    struct campaign_stats stats; // of the whole campaign, as last reported
    struct history history;
    bool recording, told_of_crash;
    uint64_t next_record_ms, next_checkpoint_us;
};

struct observer scribe_observer(struct scribe *scribe);

// Stores the figures and a checkpoint now, and from then on at intervals. Until the first call the
// corpus may be incomplete, and those of an earlier run are left alone.
bool scribe_record(struct scribe *scribe, struct error *error);
