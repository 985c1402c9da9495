// Runs entries that have threads under other schedules, and reports the crashes and deadlocks that
// need one. It changes nothing else: the campaign makes the same inputs with it as without.
#pragma once

#include "base/random.h"
#include "fuzz/corpus.h"
#include "fuzz/runner.h"

struct faults;

// A zeroed struct is ready for use.
struct schedules {
    bool given_up;
    uint32_t tried;   // schedules, which count from 1
    size_t unvisited; // the first entry that has had none
    struct random random;
    uint64_t spent_us, spent_work;
};

// Between batches: tries some, if that is within their share of the campaign.
bool schedules_try(struct schedules *schedules, struct faults *faults, struct runner *runner,
                   const struct corpus *corpus, struct error *error);

// For a crash that a native run has not repeated. Gives a schedule under which it comes, if there
// is also one under which it does not; or else 0.
uint32_t schedules_explain(struct schedules *schedules, struct runner *runner, struct input input,
                           int signal);
// False if there is no way to run it.
bool schedules_run(struct schedules *schedules, struct runner *runner, struct input input,
                   uint32_t schedule, struct run *run);
