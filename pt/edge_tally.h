// Names edges by dense ids, which last, and counts their hits in one trace.
#pragma once

#include "base/map.h"
#include "coverage/edge_set.h"
#include "pt/images.h"

#define NO_EDGE UINT32_MAX

// Addresses in the traced process.
struct tally_branch {
    uint64_t from, to;
};

// A zeroed struct is an empty tally.
struct edge_tally {
    struct map ids;
    struct tally_branch *edges; // by id
    uint64_t *counts;           // by id
    uint32_t *touched;          // the ids whose count is not 0
    struct edge_hit *hits;
    size_t edge_count, touched_count;
    size_t edge_capacity, count_capacity, touched_capacity, hit_capacity;
};

void edge_tally_close(struct edge_tally *tally);

// The id of a branch, or NO_EDGE unless both its ends are traced.
uint32_t edge_tally_id(struct edge_tally *tally, const struct code_images *images,
                       struct tally_branch branch);

// Free of branches, since no CPU can predict which hit is an edge's first.
static inline void edge_tally_add(struct edge_tally *tally, uint32_t id, uint64_t count)
{
    tally->touched[tally->touched_count] = id;
    tally->touched_count += !tally->counts[id];
    tally->counts[id] += count;
}

// Takes back one hit.
void edge_tally_retract(struct edge_tally *tally, uint32_t id);

// Ends a trace: hands out its hits, which last until the next call, and counts from zero again.
struct edge_set edge_tally_take(struct edge_tally *tally);
