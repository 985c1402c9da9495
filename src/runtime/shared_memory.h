// Anonymous memory that the guest asks to share before the snapshot, as servers with worker
// processes do. It is private until there may be another process, so that it can be restored.
#pragma once

#include "runtime/thread.h"

struct deferred_memory {
    struct range deferred[8]; // empty if unused
};

// Serves such an mmap, if it can.
bool shared_memory_map(struct guest *guest, const struct syscall *call, long *address);
// Whether a call on these addresses can treat them as private. So it is if it unmaps them whole.
bool shared_memory_allows(struct guest *guest, struct range range, bool unmaps);
void shared_memory_release(struct guest *guest);
