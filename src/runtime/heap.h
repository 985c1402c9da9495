// A brk of our own. What a run adds to the heap stays mapped for the next, and pages.h clears it.
//
// Pages past the break fault, as they would natively. But closing them and opening them again costs
// more than a short run, so a campaign does that only in a sample of its runs, until it has made
// one fault.
#pragma once

#include "runtime/thread.h"

// Three ends, in rising order.
struct heap {
    uint64_t floor;          // at the snapshot; 0 before it
    uint64_t open;           // of the pages that the guest can touch
    uint64_t kept;           // of those that are mapped
    uint32_t unchecked_runs; // how many more may find pages open past their break
};

long heap_brk(struct thread *thread, struct syscall *call);

// At a run's end, before the pages are restored; and after.
void heap_trim(struct heap *heap);
void heap_close(struct guest *guest);

// For every fault of the guest's.
void heap_note_fault(struct guest *guest, uint64_t address);
