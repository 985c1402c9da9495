// A brk of our own. What a run adds to the heap stays mapped for the next, and pages.h clears it.
//
// Pages past the break fault, as they would natively. But closing them and opening them again costs
// more than a short run, so a campaign leaves those open that all recent runs have asked for.
#pragma once

#include "runtime/thread.h"

// Each is an end of some pages.
struct heap {
    uint64_t floor;      // at the snapshot; 0 before it
    uint64_t open;       // of those that the guest can touch
    uint64_t kept;       // of those that are mapped
    uint64_t peak;       // of those that this run has asked for
    uint64_t least_peak; // of the recent runs
    uint32_t runs;
};

long heap_brk(struct thread *thread, struct syscall *call);

// At a run's end, before the pages are restored; and after.
void heap_trim(struct heap *heap);
void heap_close(struct heap *heap);
// For restoring pages that were closed before they were known to be dirty.
void heap_reopen(struct heap *heap);
