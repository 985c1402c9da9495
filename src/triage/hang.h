// The diagnosis of a hang or a deadlock, with its cause, from a look into the process.
#pragma once

#include "exec/executor.h"
#include "triage/symbols.h"

struct hang_observer {
    struct observer observer;
    struct observer *next; // is shown the same processes; or NULL
    struct symbols *symbols;
    struct diagnosis diagnosis; // of the last hang, without a place until one has been seen
    bool waits_for_thread;      // in that, no thread did anything else
};

void hang_observer_open(struct hang_observer *self, struct symbols *symbols, struct observer *next);

// For a run that has hung, whether it was seen or not.
struct diagnosis hang_diagnosis(const struct hang_observer *self, const struct run *run,
                                uint32_t timeout_ms);
