// Tries candidates as a campaign would call them.
#pragma once

#include "functions/candidates.h"
#include "target/workload.h"

struct trial_limits {
    size_t tried, offered; // it stops at either
    uint32_t timeout_ms;   // unless the user gave one
    bool are_guesses;      // which must never crash, and must vary by more than a few edges
};

// Tries candidates in their order, and gives a `call` to each that has a signature that works: the
// workload's inputs run without a crash, and the edges change with the input. If none works,
// `why_not` says what was wrong with the first. The workload's target must be closed.
void trial_run(struct candidates *list, struct workload *workload, struct trial_limits limits,
               struct error *why_not);
