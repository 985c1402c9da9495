// How much code that has never run lies beside each edge: behind the other way of its branch.
#pragma once

#include "coverage/edge_table.h"
#include "coverage/novelty.h"
#include "model/modules.h"

enum {
    UNREACHED_UNKNOWN = 64 // instructions: about what a branch that has gone one way only hides
};

// A zeroed struct knows of no edge.
struct unreached {
    uint32_t *instructions; // by edge id
    size_t count, capacity;
    struct module_code **by_module; // NULL for one that has not been disassembled
    size_t module_capacity;
};

// Works all of them out anew, from the edges that `coverage` has seen.
void unreached_survey(struct unreached *unreached, const struct novelty *coverage,
                      const struct edge_table *edges, const struct module_list *modules);

static inline uint32_t unreached_beside(const struct unreached *unreached, size_t id)
{
    return id < unreached->count ? unreached->instructions[id] : UNREACHED_UNKNOWN;
}

void unreached_close(struct unreached *unreached);
