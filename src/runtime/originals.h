// What a run does to the mappings that the snapshot has. It can take rights from them, and give
// those back. Unmapping only closes the pages, and discarding them fills them with zeros, so that
// all of this can be undone.
#pragma once

#include "runtime/range_map.h"
#include "runtime/thread.h"

struct originals {
    struct range_map at_snapshot, changed;
    bool is_abandoned;
};

// At the snapshot.
void originals_add(struct originals *originals, struct range range, int protection,
                   bool is_anonymous);

// mmap, munmap, mprotect, madvise and mremap. False for a call that is left to the kernel.
bool originals_serve(struct guest *guest, const struct syscall *call, long *result);
bool originals_is_unmapped(const struct originals *originals, uint64_t address);
// Really unmaps what the guest takes to be gone.
void originals_abandon(struct originals *originals);
void originals_restore(struct originals *originals);
