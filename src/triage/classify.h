// From the evidence of one run to a diagnosis, but for its cause.
#pragma once

#include "backends/native/inspection.h"
#include "triage/crashed_process.h"

// The inspection has a crash dump, and the crashed process is that crash dump's.
void classify_signal(struct diagnosis *diagnosis, const struct inspection *inspection,
                     const struct crashed_process *crashed);

// For an exit that the user counts as a crash. `crashed` is that of the call, or NULL.
void classify_exit(struct diagnosis *diagnosis, const struct inspection *inspection,
                   const struct crashed_process *crashed);

// For a crash whose place is unknown. This one has its cause too.
struct diagnosis diagnose_unseen(const struct run *run, struct symbols *symbols);

void classify_heap_fault(struct diagnosis *diagnosis, const struct heap_fault *fault,
                         struct symbols *symbols);
