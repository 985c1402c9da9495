// How fast two back ends run the same inputs.
#pragma once

#include "exec/executor.h"

struct race {
    double reference_us, candidate_us; // for each run, in the fastest of a few rounds
};

// Times the inputs on which `reference` exits, by a clock that counts microseconds. False, with the
// reason, if there are none, if one has threads or children, or if `candidate` loses a run.
bool trace_race(struct executor *reference, struct executor *candidate, struct request request,
                uint64_t (*clock)(void), const struct input *inputs, size_t count,
                struct race *race, struct error *why_not);
