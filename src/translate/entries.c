#include "translate/entries.h"

#include <stdlib.h>

#include "base/memory.h"

enum {
    INDEX_MASK = 2 * MAX_POINTS - 1,
    FIRST_CAPACITY = 1 << 14, // the loader alone fills a good part of it
};

_Static_assert((MAX_POINTS & (MAX_POINTS - 1)) == 0, "the mask is of whole bits");

static uint64_t hash_of(uint64_t guest)
{
    return guest * 0x9e3779b97f4a7c15;
}

// It spares most probes a look at the points, which would miss the cache.
static uint32_t tag_of(uint64_t guest)
{
    return (uint32_t)hash_of(guest) & ~(uint32_t)INDEX_MASK;
}

static uint32_t index_in(uint32_t slot)
{
    return (slot & INDEX_MASK) - 1;
}

static uint32_t *probe(const struct entries *entries, const struct point *points, uint64_t guest)
{
    for (size_t i = hash_of(guest) >> 32;; i++) {
        uint32_t *slot = &entries->slots[i & (entries->capacity - 1)];
        if (!*slot ||
            ((*slot ^ tag_of(guest)) <= INDEX_MASK && points[index_in(*slot)].guest == guest))
            return slot;
    }
}

static void grow(struct entries *entries, const struct point *points)
{
    struct entries old = *entries;
    entries->capacity = old.capacity ? old.capacity * 2 : FIRST_CAPACITY;
    entries->slots = allocate(entries->capacity, sizeof *entries->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i])
            *probe(entries, points, points[index_in(old.slots[i])].guest) = old.slots[i];
    free(old.slots);
}

const struct point *entries_find(const struct entries *entries, const struct point *points,
                                 uint64_t guest)
{
    uint32_t slot = entries->count ? *probe(entries, points, guest) : 0;
    return slot ? &points[index_in(slot)] : NULL;
}

void entries_put(struct entries *entries, const struct point *points, uint32_t index)
{
    if (entries->count * 2 >= entries->capacity)
        grow(entries, points);
    uint32_t *slot = probe(entries, points, points[index].guest);
    entries->count += !*slot;
    *slot = tag_of(points[index].guest) | (index + 1);
}

void entries_close(struct entries *entries)
{
    free(entries->slots);
    *entries = (struct entries){0};
}
