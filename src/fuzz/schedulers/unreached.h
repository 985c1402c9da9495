// How much code that has never run lies beside each edge: behind the other way of its branch.
#pragma once

#include "coverage/edge_table.h"
#include "coverage/novelty.h"
#include "model/modules.h"

enum {
    UNKNOWN_PROSPECT = 64 // instructions: about what a branch that has gone one way only hides
};

// A zeroed struct knows of no edge.
struct prospects {
    uint32_t *instructions; // by edge id
    size_t count, capacity;
    struct terrain **terrains; // by module; NULL for one that has not been charted
    size_t terrain_capacity;
};

// Works all of them out anew, from the edges that `coverage` has seen.
void prospects_survey(struct prospects *prospects, const struct novelty *coverage,
                      const struct edge_table *edges, const struct module_list *modules);

static inline uint32_t prospect_of(const struct prospects *prospects, size_t id)
{
    return id < prospects->count ? prospects->instructions[id] : UNKNOWN_PROSPECT;
}

void prospects_close(struct prospects *prospects);
