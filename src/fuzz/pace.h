// How long the seeds take, and the limits on mutants that follow from it.
#pragma once

#include "fuzz/runner.h"

enum {
    ENTRY_TIMEOUT_FACTOR = 2 // times its parent's time, which a mutant may always take
};

// A zeroed struct has timed no seed.
struct pace {
    uint64_t seeds, total_us, slowest_us, most_branches;
    uint32_t timeout_ms; // that the campaign will have, going by those seeds
};

// The seed must have run before, so that only the target is timed, and not its translation.
bool pace_time(struct pace *pace, struct runner *runner, struct input seed, struct error *error);

// The most branches that a usual entry may take.
uint64_t pace_max_branches(const struct pace *pace);
// The time-out for the mutants of an entry that takes so long, within what the user allows.
uint32_t pace_entry_timeout_ms(const struct fuzzer_options *options, uint64_t run_us);

// AFL++'s rule, from the mean and the longest time of the seeds' runs.
uint32_t calibrated_timeout_ms(uint64_t mean_us, uint64_t slowest_us, uint32_t ceiling_ms);
uint32_t pace_timeout_ms(const struct pace *pace, uint32_t ceiling_ms);
