// What happens between the supervisor's fork and the target's first instruction.
#pragma once

#include "sandbox/process.h"

struct child_descriptors {
    int program;
    int spaces[SPACE_COUNT]; // copies of the sandbox's
    int listener;            // where the sandbox's goes, if it has one
};

// Confines this process and executes `options->path`, or else the program's descriptor. The
// standard ones are in place already. Returns only if that fails.
void child_execute(const struct process_options *options,
                   const struct child_descriptors *descriptors, pid_t supervisor,
                   struct error *error);
