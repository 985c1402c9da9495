// A campaign's listener: passes what it reports to the store, the peers and the display.
#pragma once

#include "campaign/display.h"
#include "campaign/peers.h"
#include "report/stall.h"
#include "triage/bug_list.h"

// Set the pointers, `explains_stalls` and `has_seeds`, and zero the rest. The store must know the
// target.
struct store_listener {
    struct store *store;
    struct bug_list *bug_list;
    const struct peers *peers;
    struct display *display;
    const struct fuzzer *fuzzer;

    struct fuzzer_stats stats; // of the whole campaign, as last reported
    struct history history;
    bool recording, told_of_crash;
    uint64_t next_record_ms, next_checkpoint_us;

    bool explains_stalls; // or leaves that to another worker
    bool has_seeds;       // of the user's
    struct stall_watch stall_watch;
    bool is_stalled;
    uint64_t told_of_stall; // a hash of the branch that was last named
};

struct listener store_listener_interface(struct store_listener *self);

// Stores the figures and a checkpoint now, and from then on at intervals. Until the first call the
// corpus may be incomplete, and those of an earlier run are left alone.
bool store_listener_record(struct store_listener *self, struct error *error);
