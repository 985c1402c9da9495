// A guest program run in a sandbox, with what it printed.
#pragma once

#include "sandbox/sandbox.h"

struct trial {
    char output[1024];
    const char *flood; // as process_flood gives it
    unsigned means;    // those that the sandbox used
};

// In place of playground_enter. Guests are opened first, since another user may not reach them.
void trial_enter(void);

// Runs the guest with up to two arguments (or NULL). It must exit with 0, or be stopped as a flood.
struct trial trial_run(struct sandbox_options sandbox, const char *guest, const char *first,
                       const char *second);
