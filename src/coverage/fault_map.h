// Tells crashes (or hangs) apart as AFL does. Hit counts play no part: a run is new if it has an
// edge that no earlier one had, or lacks one that they all had.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "coverage/edge_set.h"

// A zeroed struct has counted no run.
struct fault_map {
    uint32_t *runs_with; // by edge id
    size_t capacity;
    uint32_t runs;
    uint32_t common_edges; // those that every run had
};

bool fault_map_is_new(const struct fault_map *fault_map, struct edge_set edges);
void fault_map_add(struct fault_map *fault_map, struct edge_set edges);
void fault_map_close(struct fault_map *fault_map);
