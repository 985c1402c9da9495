#include "coverage/fault_map.h"

#include <stdlib.h>

#include "base/memory.h"

bool fault_map_is_new(const struct fault_map *fault_map, struct edge_set edges)
{
    uint32_t common = 0;
    for (uint32_t i = 0; i < edges.count; i++) {
        uint32_t id = edges.hits[i].id;
        if (id >= fault_map->capacity || fault_map->runs_with[id] == 0)
            return true;
        common += fault_map->runs_with[id] == fault_map->runs;
    }
    return fault_map->runs == 0 || common < fault_map->common_edges;
}

void fault_map_add(struct fault_map *fault_map, struct edge_set edges)
{
    fault_map->runs++;
    fault_map->common_edges = 0;
    for (uint32_t i = 0; i < edges.count; i++) {
        uint32_t id = edges.hits[i].id;
        RESERVE(fault_map->runs_with, fault_map->capacity, (size_t)id + 1);
        fault_map->common_edges += ++fault_map->runs_with[id] == fault_map->runs;
    }
}

void fault_map_close(struct fault_map *fault_map)
{
    free(fault_map->runs_with);
}
