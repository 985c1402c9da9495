// Gives each edge a counter, and emits the code that counts it.
//
// Slots are handed out as code is translated, so the edges of one stretch share a cache line.
#pragma once

#include "coverage/edge_set.h"
#include "coverage/novelty.h"
#include "translate/instrumenter.h"

// A zeroed struct has no slots.
struct slots {
    struct map by_branch; // guest addresses to slot
    struct edge *edges;   // by slot
    uint32_t *ids;        // by slot: one more than the edge's id, or 0 until it has been hit
    size_t count, edge_capacity, id_capacity;
};

void slots_close(struct slots *slots);

// The slot of the branch between two guest addresses, or NO_SLOT if that is no edge.
uint32_t slots_take(struct slots *slots, const struct space *space, uint64_t from, uint64_t to);
uint32_t slots_group_count(const struct slots *slots);

// Names collected hits, which the target may have written over, by edge ids. Gives the number of
// hits stored in `named`, and adds their counts to `branches`.
uint32_t slots_name(struct slots *slots, struct edge_table *table, const struct slot_hit *hits,
                    uint32_t count, struct edge_hit *named, uint64_t *branches);

// Copies what the novelty has seen of these hits' edges to `by_slot`.
void slots_mark_known(const struct slots *slots, const struct novelty *novelty,
                      const struct slot_hit *hits, uint32_t count, uint8_t *by_slot);

void slots_emit_count(struct emitter *out, uint32_t slot, enum scratch_use use, uint32_t *marked);
