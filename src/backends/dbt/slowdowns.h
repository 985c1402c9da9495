// Tells the user why the snapshot is early or runs cost a fork, where that comes from in the
// target, and what it costs.
#pragma once

#include "backends/forkserver/engine.h"

// A zeroed struct has seen nothing.
struct slowdowns {
    uint64_t began_us, runs;
    bool has_judged_snapshot;
    struct fork_cause {
        uint64_t key, count, least_ns;
        bool is_told;
    } causes[8];
    size_t cause_count;
};

// After a worker has ended with a run that has `needed_fork`.
void slowdowns_note_fork(struct slowdowns *slowdowns, const struct engine *engine);
void slowdowns_note_batch(struct slowdowns *slowdowns, const struct engine *engine, size_t runs);
