// The heap checker's allocator: blocks between red zones, a quarantine, and the shadow.
//
// All of its state lies in ordinary private memory, so a snapshot saves it with the guest's own.
#pragma once

#include "instrument/heapcheck/shared.h"
#include "runtime/bare.h"

enum {
    BLOCK_ALIGNMENT = 16,
    // Fuzzed lengths ask for vast blocks all the time, and a few would fill the arena.
    MAX_BLOCK_BYTES = 256 << 20,
    SIZE_CLASSES = 96,
};

// Stands right before the guest's bytes, and is their left red zone.
struct heap_block {
    uint32_t size;
    uint32_t next; // in the quarantine or a free list: an offset in the arena, or 0
    uint8_t size_class;
    bool is_aligned; // more widely than malloc does
    bool is_freed;
    uint8_t maker; // CALLEE_OPERATOR and CALLEE_ARRAY, if it came from new
    _Alignas(BLOCK_ALIGNMENT) uint32_t allocated[BLOCK_FRAMES];
    uint32_t freed[BLOCK_FRAMES];
};

// A zeroed struct is an empty arena. Places in it are offsets.
struct arena {
    uint32_t top;      // the end of the last block
    uint32_t frontier; // the shadow has never been written from here on
    uint32_t floor;    // what lies below may be part of the snapshot
    uint32_t oldest, newest, quarantined_bytes;
    uint32_t reusable[2][SIZE_CLASSES]; // plain blocks, and those with a wider alignment
};

static inline uint64_t block_start(const struct heap_block *block)
{
    return (uint64_t)(block + 1);
}

static inline bool in_arena(uint64_t address)
{
    return address - ARENA_BASE < ARENA_BYTES;
}

static inline bool is_poisoned(uint64_t address)
{
    return in_arena(address) && *(const uint8_t *)(address - ARENA_BYTES);
}

// NULL if there is no room. The alignment is a power of two.
struct heap_block *arena_take(struct arena *arena, uint64_t size, uint64_t alignment, bool zeroed);
void arena_release(struct arena *arena, struct heap_block *block);

// The block, in use or freed, that starts at `address`; or NULL.
struct heap_block *arena_block_at(uint64_t address);
// The block that an address in the arena most likely belongs to; or NULL.
const struct heap_block *arena_block_near(const struct arena *arena, uint64_t address);
// The first of these bytes that the guest may not touch, or 0.
uint64_t arena_first_poisoned(const struct arena *arena, uint64_t address, uint64_t size);
