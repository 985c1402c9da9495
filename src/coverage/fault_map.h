// Tells crashes (or hangs) apart as AFL does. Hit counts play no part: a run is new if it has an
// edge that no earlier one had, or lacks one that they all had.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "coverage/edge_set.h"

// A zeroed struct has counted no run.
struct census {
    uint32_t *runs_with; // by edge id
    size_t capacity;
    uint32_t runs;
    uint32_t common_edges; // those that every run had
};

bool census_is_new(const struct census *census, struct edge_set edges);
void census_add(struct census *census, struct edge_set edges);
void census_close(struct census *census);
