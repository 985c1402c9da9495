// Finds and recognises the loop of struct idle_loop, by samples of the guest's ticks.
#pragma once

#include "runtime/thread.h"

// A zeroed struct takes no samples.
struct idle_sampling {
    bool is_on;
    uint64_t count;       // while learning: all; afterwards: those in a row that were in the loop
    uint64_t first_state; // of the samples that are being learnt
};

// The guest has read past the end of its input.
void idle_loop_watch(struct thread *thread);
// Takes a sample. True if the run is over.
bool idle_loop_is_reached(struct thread *thread);
