// Which edges have been seen, and in which hit-count buckets.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "coverage/edge_set.h"

// A zeroed struct has seen nothing.
struct novelty {
    uint8_t *buckets; // by edge id
    size_t capacity;
    uint32_t edges; // seen in any bucket
};

// Whether the set has a new edge, or an old one in a new bucket. This runs once per execution.
bool novelty_in(const struct novelty *novelty, struct edge_set edges);

// Whether it has a new edge.
bool novelty_has_edge(const struct novelty *novelty, struct edge_set edges);
// Returns the number of edges that were new.
uint32_t novelty_merge(struct novelty *novelty, struct edge_set edges);

// Likewise, but their usual counts stay new, and so do those of the other edges.
uint32_t novelty_merge_edges(struct novelty *novelty, struct edge_set edges);
// From now on, no count of this edge is new.
void novelty_ignore(struct novelty *novelty, uint32_t id);

void novelty_close(struct novelty *novelty);
