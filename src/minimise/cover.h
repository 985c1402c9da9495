// Picks few and small inputs that together have every feature that all of them have.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "coverage/edge_set.h"

struct cover_item {
    size_t tag; // the caller's
    uint32_t size;
    uint32_t *features;
    uint32_t feature_count;
    bool chosen;
};

// A feature is an edge with the class of its hit count, or with `edges_only` just the edge.
struct cover {
    bool edges_only;
    struct cover_item *items;
    size_t count, capacity;
    uint32_t feature_limit;
};

void cover_add(struct cover *cover, size_t tag, uint32_t size, struct edge_set edges);
void cover_close(struct cover *cover);

// Marks the chosen items, none of which can be spared. Gives the number of features.
size_t cover_choose(struct cover *cover);
