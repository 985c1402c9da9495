#include "coverage/fault_map.h"

#include <stdlib.h>

#include "base/memory.h"

bool census_is_new(const struct census *census, struct edge_set edges)
{
    uint32_t common = 0;
    for (uint32_t i = 0; i < edges.count; i++) {
        uint32_t id = edges.hits[i].id;
        if (id >= census->capacity || census->runs_with[id] == 0)
            return true;
        common += census->runs_with[id] == census->runs;
    }
    return census->runs == 0 || common < census->common_edges;
}

void census_add(struct census *census, struct edge_set edges)
{
    census->runs++;
    census->common_edges = 0;
    for (uint32_t i = 0; i < edges.count; i++) {
        uint32_t id = edges.hits[i].id;
        RESERVE(census->runs_with, census->capacity, (size_t)id + 1);
        census->common_edges += ++census->runs_with[id] == census->runs;
    }
}

void census_close(struct census *census)
{
    free(census->runs_with);
}
