#include "pt/edge_tally.h"

#include <stdlib.h>

#include "base/memory.h"

void edge_tally_close(struct edge_tally *tally)
{
    map_close(&tally->ids);
    free(tally->edges);
    free(tally->counts);
    free(tally->touched);
    free(tally->hits);
    *tally = (struct edge_tally){0};
}

uint32_t edge_tally_id(struct edge_tally *tally, const struct code_images *images,
                       struct tally_branch branch)
{
    uint32_t id = map_get(&tally->ids, branch.from, branch.to);
    if (id != MAP_ABSENT)
        return id;
    if (!code_images_traced(images, branch.to) || !code_images_traced(images, branch.from))
        return NO_EDGE;

    id = (uint32_t)tally->edge_count++;
    RESERVE(tally->edges, tally->edge_capacity, tally->edge_count);
    RESERVE(tally->counts, tally->count_capacity, tally->edge_count);
    // edge_tally_add always writes one past the last.
    RESERVE(tally->touched, tally->touched_capacity, tally->edge_count + 1);
    tally->edges[id] = branch;
    map_put(&tally->ids, branch.from, branch.to, id);
    return id;
}

void edge_tally_retract(struct edge_tally *tally, uint32_t id)
{
    if (--tally->counts[id])
        return;
    size_t i = tally->touched_count - 1;
    while (tally->touched[i] != id)
        i--;
    tally->touched[i] = tally->touched[--tally->touched_count];
}

struct edge_set edge_tally_take(struct edge_tally *tally)
{
    size_t count = tally->touched_count;
    RESERVE(tally->hits, tally->hit_capacity, count);
    for (size_t i = 0; i < count; i++) {
        uint32_t id = tally->touched[i];
        uint64_t hits = tally->counts[id];
        tally->hits[i] = (struct edge_hit){id, hits < UINT32_MAX ? (uint32_t)hits : UINT32_MAX};
        tally->counts[id] = 0;
    }
    tally->touched_count = 0;
    return (struct edge_set){tally->hits, (uint32_t)count};
}
