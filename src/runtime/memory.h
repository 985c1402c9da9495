// The guest's address space: mmap and its kin.
#pragma once

#include <sys/mman.h>

#include "runtime/thread.h"

enum {
    READ_WRITE = PROT_READ | PROT_WRITE,
    PROTECTION = READ_WRITE | PROT_EXEC, // all of its bits
};

// What a run has had the kernel map.
struct mapping_journal {
    struct range added[64];
    size_t count;
    uint32_t runs; // of this worker
};

long memory_mmap(struct thread *thread, struct syscall *call);
// munmap, mprotect, madvise and mremap.
long memory_change(struct thread *thread, struct syscall *call);

// Zeroed memory that the runtime gives the guest. These follow mmap and munmap.
long memory_map_private(struct guest *guest, uint64_t length);
void memory_unmap_private(struct thread *thread, struct range range);
// Likewise, but never from the arena.
long memory_map_by_kernel(struct guest *guest, uint64_t length);
// Does what MADV_DONTNEED does to anonymous memory that can be written, but can be undone.
void memory_zero(struct guest *guest, struct range range);
// Whether the kernel is free to ignore this advice.
bool memory_advice_is_hint(uint64_t advice);

// Whether this run may leave open what it unmaps. As in view.h, a campaign closes that only in a
// sample of its runs, each worker's first among them, until it has made one fault.
bool memory_may_stay_open(const struct guest *guest);
// Whether the guest takes an address to be unmapped that we have only closed.
bool memory_is_unmapped(const struct guest *guest, uint64_t address);

void memory_save(struct guest *guest);
// Before the pages are restored, as some may have been closed.
void memory_restore(struct guest *guest);
