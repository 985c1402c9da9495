#include "instrument/heapcheck/runtime_arena.h"

#include <sys/mman.h>

// Values in the shadow.
enum {
    OPEN,
    POISONED,
    BEFORE_BLOCK, // the last byte of a struct heap_block, and nothing else
};

// In bytes.
enum {
    // A freed block is not used again until this much has been freed after it.
    QUARANTINE_BYTES = 16 << 20,
    // Large blocks hold large elements, so the red zone after a block grows with it, up to this.
    MAX_RED_ZONE = 2048,
    // The shadow is poisoned this far beyond the last block.
    POISON_AHEAD = 4096,
    // Of a freed block, besides the pages that it has used; and of the slack after one. More would
    // cost milliseconds for each vast block.
    MAX_POISONED = 4 << 20,
    MAX_POISONED_SLACK = 64 << 10,
    // From this size on, dropping pages is cheaper than clearing them.
    DISCARD_BYTES = 256 << 10,
    // An access this close before a block is an underflow, unless it is closer to the last one.
    UNDERFLOW_REACH = 32,
};

_Static_assert(sizeof(struct heap_block) % BLOCK_ALIGNMENT == 0, "blocks stay aligned");

static uint8_t *shadow_of(uint64_t address)
{
    return (uint8_t *)(address - ARENA_BYTES);
}

static struct heap_block *block_by_offset(uint32_t offset)
{
    return (struct heap_block *)(ARENA_BASE + offset) - 1;
}

static uint32_t offset_of(const struct heap_block *block)
{
    return (uint32_t)(block_start(block) - ARENA_BASE);
}

// Four classes to each doubling: 16, 32, 48, 64, 80, 96, 112, 128, 160...
static uint64_t class_capacity(uint32_t size_class)
{
    if (size_class < 4)
        return (size_class + 1UL) * BLOCK_ALIGNMENT;
    return (5UL + size_class % 4) * BLOCK_ALIGNMENT << (size_class / 4 - 1);
}

static uint32_t class_for(uint64_t size)
{
    uint64_t units = (size + smaller(size / 4, MAX_RED_ZONE)) / BLOCK_ALIGNMENT;
    if (units < 8)
        return (uint32_t)units;
    unsigned shift = 61 - (unsigned)__builtin_clzl(units);
    return 4 * shift + (uint32_t)(units >> shift);
}

static void poison(uint64_t address, uint64_t size)
{
    memset(shadow_of(address), POISONED, size);
}

static void poison_body(const struct heap_block *block)
{
    uint64_t start = block_start(block), end = start + block->size;
    poison(start, smaller(block->size, MAX_POISONED));
    uint8_t in_use[1024];
    for (uint64_t at = page_down(start + MAX_POISONED); at < end;) {
        uint64_t size = smaller(end - at, sizeof in_use * PAGE_BYTES);
        if (sys(mincore, at, size, in_use) < 0)
            return;
        for (size_t i = 0; i < page_up(size) / PAGE_BYTES; i++, at += PAGE_BYTES)
            if (in_use[i] & 1) // NOLINT(clang-analyzer-core.UndefinedBinaryOperatorResult)
                poison(at, smaller(end - at, PAGE_BYTES));
    }
}

static void mark_slack(const struct heap_block *block, int value)
{
    uint64_t slack = class_capacity(block->size_class) - block->size;
    memset(shadow_of(block_start(block) + block->size), value, smaller(slack, MAX_POISONED_SLACK));
}

// For the arena or its shadow. Restoring would not notice that a page of the snapshot had been
// dropped.
static void clear(const struct arena *arena, uint64_t address, uint64_t size)
{
    uint64_t first = page_up(address), last = page_down(address + size);
    uint64_t offset = (in_arena(address) ? address : address + ARENA_BYTES) - ARENA_BASE;
    if (size < DISCARD_BYTES || offset < arena->floor ||
        sys(madvise, first, last - first, MADV_DONTNEED) < 0) {
        memset((void *)address, 0, size);
        return;
    }
    memset((void *)address, 0, first - address);
    memset((void *)last, 0, address + size - last);
}

static struct heap_block *reuse(struct arena *arena, uint32_t size_class, uint64_t alignment)
{
    uint32_t *head = &arena->reusable[alignment > BLOCK_ALIGNMENT][size_class];
    if (!*head || *head % alignment)
        return NULL;
    struct heap_block *block = block_by_offset(*head);
    *head = block->next;
    clear(arena, (uint64_t)shadow_of(block_start(block)), block->size);
    mark_slack(block, OPEN);
    return block;
}

static struct heap_block *carve(struct arena *arena, uint32_t size_class, uint64_t alignment)
{
    uint64_t start = (arena->top + sizeof(struct heap_block) + alignment - 1) & -alignment;
    uint64_t end = start + class_capacity(size_class);
    if (end + 2 * POISON_AHEAD > ARENA_BYTES)
        return NULL;
    if (arena->frontier > start)
        memset(shadow_of(ARENA_BASE + start), OPEN, smaller(end, arena->frontier) - start);
    else
        poison(ARENA_BASE + start - sizeof(struct heap_block), sizeof(struct heap_block));

    uint64_t from = larger(end, arena->frontier);
    poison(ARENA_BASE + from, end + POISON_AHEAD - from);
    *shadow_of(ARENA_BASE + start - 1) = BEFORE_BLOCK;
    arena->top = (uint32_t)end;
    arena->frontier = (uint32_t)(end + POISON_AHEAD);

    struct heap_block *block = block_by_offset((uint32_t)start);
    block->size_class = (uint8_t)size_class;
    block->is_aligned = alignment > BLOCK_ALIGNMENT;
    return block;
}

struct heap_block *arena_take(struct arena *arena, uint64_t size, uint64_t alignment, bool zeroed)
{
    if (size > MAX_BLOCK_BYTES || alignment > MAX_BLOCK_BYTES)
        return NULL;
    uint32_t size_class = class_for(size);
    struct heap_block *block = reuse(arena, size_class, alignment);
    if (block && zeroed)
        clear(arena, block_start(block), size);
    if (!block)
        block = carve(arena, size_class, alignment);
    if (!block)
        return NULL;
    block->size = (uint32_t)size;
    block->is_freed = false;
    mark_slack(block, POISONED);
    return block;
}

static uint32_t weight(const struct heap_block *block)
{
    return (uint32_t)(sizeof *block + class_capacity(block->size_class));
}

// A block that leaves the quarantine stays poisoned until it is taken again.
void arena_release(struct arena *arena, struct heap_block *block)
{
    poison_body(block);
    block->is_freed = true;
    block->next = 0;
    *(arena->newest ? &block_by_offset(arena->newest)->next : &arena->oldest) = offset_of(block);
    arena->newest = offset_of(block);

    // The newest is not counted yet, so that a large one does not empty the quarantine at once.
    while (arena->quarantined_bytes > QUARANTINE_BYTES) {
        struct heap_block *oldest = block_by_offset(arena->oldest);
        uint32_t *head = &arena->reusable[oldest->is_aligned][oldest->size_class];
        arena->quarantined_bytes -= weight(oldest);
        arena->oldest = oldest->next;
        oldest->next = *head;
        *head = offset_of(oldest);
    }
    arena->quarantined_bytes += weight(block);
}

struct heap_block *arena_block_at(uint64_t address)
{
    bool is_start = in_arena(address - 1) && *shadow_of(address - 1) == BEFORE_BLOCK;
    return is_start ? (struct heap_block *)address - 1 : NULL;
}

const struct heap_block *arena_block_near(const struct arena *arena, uint64_t address)
{
    uint64_t at = smaller(address, ARENA_BASE + arena->top) & -(uint64_t)BLOCK_ALIGNMENT;
    while (at > ARENA_BASE && !arena_block_at(at))
        at -= BLOCK_ALIGNMENT;
    const struct heap_block *before = arena_block_at(at);
    uint64_t end = before ? at + before->size : 0, reach = before ? UNDERFLOW_REACH : PAGE_BYTES;
    if (address < end)
        return before;
    for (uint64_t gap = 1; gap <= reach && gap < address - end; gap++)
        if (arena_block_at(address + gap))
            return arena_block_at(address + gap);
    return before;
}

uint64_t arena_first_poisoned(const struct arena *arena, uint64_t address, uint64_t size)
{
    uint64_t frontier = ARENA_BASE + arena->frontier;
    if (!in_arena(address) || address >= frontier)
        return 0;
    const uint8_t *at = shadow_of(address), *end = at + smaller(size, frontier - address);
    while (end - at >= (long)sizeof(uint64_t) && !*(const uint64_t *)at)
        at += sizeof(uint64_t);
    while (at < end && !*at)
        at++;
    return at < end ? (uint64_t)at + ARENA_BYTES : 0;
}
