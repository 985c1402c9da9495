// Addresses that hold nothing at the snapshot: those that the guest has reserved, as allocators and
// Go do for their heaps, and an arena of ours, which serves a run's anonymous mappings.
//
// A new mapping costs system calls, page faults, and a search for the pages that faulted. So these
// stay mapped from run to run, pages.h clears them, and only their protection changes. A campaign
// leaves the arena as the last run had it, and then a run like that one needs no kernel at all.
#pragma once

#include "runtime/range_map.h"
#include "runtime/thread.h"

struct reserved {
    bool is_active;
    struct range arena;        // empty where addresses count against a limit
    struct range_map by_guest; // 1 for what it had reserved
    struct range_map wanted;   // by this run
    struct range_map actual;   // the kernel's protections
    struct range_map stale;    // 1 for what this run has unmapped, and we have left as it was
    struct range unsettled;    // where those two may differ, though it is mapped
};

// At the snapshot.
void reserved_open(struct reserved *reserved);
void reserved_add(struct reserved *reserved, struct range range);

// These give false for a call that is left to the kernel.
bool reserved_map(struct guest *guest, const struct syscall *call, long *result);
// munmap, mprotect, madvise and mremap.
bool reserved_change(struct guest *guest, const struct syscall *call, long *result);

// A reservation is mostly opened by the very next call, so it is not closed before that. Any call
// but one for memory needs this first.
void reserved_settle(struct guest *guest);
// Where the range first enters or leaves what the guest has reserved; or 0.
uint64_t reserved_first_border(const struct reserved *reserved, struct range range);
bool reserved_is_unmapped(const struct reserved *reserved, uint64_t address);
// Leaves the rest of the run's calls to the kernel.
void reserved_abandon(struct guest *guest);

// At a run's end, before the pages are restored; and after.
void reserved_reopen(struct guest *guest);
void reserved_reset(struct guest *guest);
