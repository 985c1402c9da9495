#include "instrument/edges/slots.h"

#include <stdlib.h>

#include "base/memory.h"

void slots_close(struct slots *slots)
{
    map_close(&slots->by_branch);
    free(slots->edges);
    free(slots->ids);
}

uint32_t slots_take(struct slots *slots, const struct space *space, uint64_t from, uint64_t to)
{
    struct edge edge;
    if (!space_locate_traced(space, from, &edge.from) || !space_locate_traced(space, to, &edge.to))
        return NO_SLOT;
    uint32_t slot = map_get(&slots->by_branch, from, to);
    if (slot != MAP_ABSENT)
        return slot;

    slot = slots->count ? (uint32_t)slots->count : GROUP_SLOTS;
    slots->count = slot + 1;
    RESERVE(slots->edges, slots->edge_capacity, slots->count);
    RESERVE(slots->ids, slots->id_capacity, slots->count);
    slots->edges[slot] = edge;
    map_put(&slots->by_branch, from, to, slot);
    return slot;
}

uint32_t slots_group_count(const struct slots *slots)
{
    return (uint32_t)((slots->count + GROUP_SLOTS - 1) / GROUP_SLOTS);
}

uint32_t slots_name(struct slots *slots, struct edge_table *table, const struct slot_hit *hits,
                    uint32_t count, struct edge_hit *named, uint64_t *branches)
{
    uint32_t *ids = slots->ids, kept = 0;
    uint64_t sum = 0;
    size_t limit = slots->count;
    // True hits rise, which also keeps any id from occurring twice.
    for (uint32_t i = 0, lowest = GROUP_SLOTS; i < count; i++) {
        struct slot_hit hit = *(const volatile struct slot_hit *)&hits[i];
        if (__builtin_expect(hit.slot < lowest || hit.slot >= limit || !hit.count, 0))
            continue;
        if (__builtin_expect(!ids[hit.slot], 0))
            ids[hit.slot] = edge_table_intern(table, slots->edges[hit.slot]) + 1;
        named[kept++] = (struct edge_hit){ids[hit.slot] - 1, hit.count};
        sum += hit.count;
        lowest = hit.slot + 1;
    }
    *branches += sum;
    return kept;
}

void slots_mark_known(const struct slots *slots, const struct novelty *novelty,
                      const struct slot_hit *hits, uint32_t count, uint8_t *by_slot)
{
    for (uint32_t i = 0; i < count; i++) {
        uint32_t slot = *(const volatile uint32_t *)&hits[i].slot;
        if (slot < slots->count && slots->ids[slot] - 1 < novelty->capacity)
            by_slot[slot] = novelty->buckets[slots->ids[slot] - 1];
    }
}

//      inc   dword [counter]
// or, where the flags are live:
//      mov   gs:[GS_SPILL], rcx
//      mov   ecx, [counter]
//      lea   ecx, [rcx + 1]
//      mov   [counter], ecx
//      mov   rcx, gs:[GS_SPILL]
void slots_emit_count(struct emitter *out, uint32_t slot, enum scratch_use use, uint32_t *marked)
{
    uint32_t counter = HOST_ADDRESS(counters.slots) + slot * (uint32_t)sizeof(uint32_t);
    emit_mark(out, slot / GROUP_SLOTS, marked);
    if (use == MAY_USE_FLAGS) {
        EMIT(out, 0xff, 0x05);
        emit_link(out, counter);
        return;
    }
    if (use == MAY_USE_NOTHING)
        emit_save(out, GS_SPILL, RCX);
    EMIT(out, 0x8b, 0x0d);
    emit_link(out, counter);
    EMIT(out, 0x8d, 0x49, 1, 0x89, 0x0d);
    emit_link(out, counter);
    if (use == MAY_USE_NOTHING)
        emit_load(out, RCX, GS_SPILL);
}
