// Where the bytes of the queue's entries lie. A few large ones are on the heap like the small ones.
// Each further one is a mapping of a nameless file, whose pages the kernel can take back.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/input.h"

enum {
    LARGE_HEAP_BYTES = 128 << 20 // of large entries together
};

// A zeroed struct keeps everything on the heap.
struct entry_memory {
    const char *folder; // for the files; or NULL
    size_t large_heap_bytes;
};

// How one entry's bytes are held.
struct allotment {
    uint32_t size;
    bool is_mapped;
};

// Gives a copy that may be written to. If no file can be made, it is on the heap.
uint8_t *entry_memory_copy(struct entry_memory *memory, struct input input,
                           struct allotment *allotment);
void entry_memory_free(struct entry_memory *memory, uint8_t *data, struct allotment allotment);

// Takes a mapped entry's pages out of our resident memory until they are next used.
void entry_memory_evict(uint8_t *data, struct allotment allotment);

// Keeps the first `size` bytes, and may move them to give back the rest.
void entry_memory_shrink(struct entry_memory *memory, uint8_t **data, struct allotment *allotment,
                         uint32_t size);
