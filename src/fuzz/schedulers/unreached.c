#include "fuzz/schedulers/unreached.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "model/cfg/reach.h"

enum {
    HORIZON = 64, // blocks; what lies further behind a branch has too many others before it
    // Charting takes time and memory by the size of the code, and a program links many libraries
    // that it hardly calls.
    MIN_CHARTED_EDGES = 32,
    MAX_CHARTED_BYTES = 8 << 20,
};

struct terrain {
    struct cfg cfg;
    struct reach reach;
};

static bool is_worth_charting(const struct module *module, size_t edges)
{
    uint64_t code = 0;
    for (size_t i = 0; i < module->image.segment_count; i++)
        code += module->image.segments[i].executable ? module->image.segments[i].file_size : 0;
    return edges >= MIN_CHARTED_EDGES && code <= MAX_CHARTED_BYTES;
}

static struct terrain *chart(const struct module *module)
{
    struct terrain *terrain = allocate(1, sizeof *terrain);
    struct error ignored;
    if (!cfg_open(&terrain->cfg, &module->image, module->name, &ignored)) {
        free(terrain);
        return NULL;
    }
    reach_open(&terrain->reach, &terrain->cfg);
    return terrain;
}

static void chart_busy_modules(struct prospects *prospects, const struct edge_table *edges,
                               const struct module_list *modules)
{
    RESERVE(prospects->terrains, prospects->terrain_capacity, modules->count);
    size_t *counts = allocate(modules->count, sizeof *counts);
    for (size_t id = 0; id < edges->count; id++)
        counts[edges->edges[id].from.module]++;
    for (size_t i = 0; i < modules->count; i++)
        if (!prospects->terrains[i] && is_worth_charting(modules->items[i], counts[i]))
            prospects->terrains[i] = chart(modules->items[i]);
    free(counts);
}

static void mark_edge(const struct prospects *prospects, struct edge edge)
{
    struct terrain *from = prospects->terrains[edge.from.module];
    struct terrain *to = prospects->terrains[edge.to.module];
    if (from)
        reach_leave(&from->reach, edge.from.address, from == to ? edge.to.address : 0);
    if (to)
        reach_arrive(&to->reach, edge.to.address);
}

// A way that has never been taken counts one, even if it leads only to code that has run.
static uint32_t look_beside(const struct prospects *prospects, struct location branch)
{
    struct terrain *terrain = prospects->terrains[branch.module];
    uint32_t index = terrain ? cfg_block_at(&terrain->cfg, branch.address) : NO_BLOCK;
    if (index == NO_BLOCK)
        return UNKNOWN_PROSPECT;
    const struct block *block = &terrain->cfg.blocks[index];
    uint8_t marks = terrain->reach.marks[index];
    if (block->exit != EXIT_BRANCH || (marks & REACH_TAKEN && marks & REACH_FELL))
        return 0;
    uint32_t other_way = marks & REACH_TAKEN ? block->next : block->target;
    return 1 + (uint32_t)reach_behind(&terrain->reach, other_way, HORIZON);
}

void prospects_survey(struct prospects *prospects, const struct novelty *coverage,
                      const struct edge_table *edges, const struct module_list *modules)
{
    chart_busy_modules(prospects, edges, modules);
    prospects->count = MIN(edges->count, coverage->capacity);
    RESERVE(prospects->instructions, prospects->capacity, prospects->count);
    for (size_t id = 0; id < prospects->count; id++)
        if (coverage->buckets[id])
            mark_edge(prospects, edges->edges[id]);
    for (size_t i = 0; i < modules->count; i++)
        if (prospects->terrains[i])
            reach_settle(&prospects->terrains[i]->reach, false);
    for (size_t id = 0; id < prospects->count; id++)
        prospects->instructions[id] = coverage->buckets[id]
                                          ? look_beside(prospects, edges->edges[id].from)
                                          : UNKNOWN_PROSPECT;
}

void prospects_close(struct prospects *prospects)
{
    for (size_t i = 0; i < prospects->terrain_capacity; i++) {
        struct terrain *terrain = prospects->terrains[i];
        if (!terrain)
            continue;
        reach_close(&terrain->reach);
        cfg_close(&terrain->cfg);
        free(terrain);
    }
    free(prospects->terrains);
    free(prospects->instructions);
}
