#include "fuzz/busy_modules.h"

#include <stdlib.h>

#include "base/memory.h"

enum {
    GROWTH_PERCENT = 1 // of the edges, between counts
};

size_t *count_edges_by_module(const struct edge_table *edges, const struct module_list *modules,
                              const struct novelty *coverage)
{
    size_t *counts = allocate(modules->count, sizeof *counts);
    for (size_t id = 0; id < edges->count; id++)
        counts[edges->edges[id].from.module] +=
            !coverage || (id < coverage->capacity && coverage->buckets[id]);
    return counts;
}

const struct module *busy_modules_take(struct busy_modules *busy, const struct fuzzer_setup *setup,
                                       const struct novelty *coverage)
{
    const struct module_list *modules = setup->modules;
    const struct edge_table *edges = setup->edges;
    if (!modules || coverage->edges < busy->next_count)
        return NULL;
    RESERVE(busy->is_taken, busy->capacity, modules->count);
    size_t *counts = edges ? count_edges_by_module(edges, modules, coverage) : NULL, index = 0;
    for (; index < modules->count; index++)
        if (!busy->is_taken[index] &&
            (counts ? counts[index] >= busy->min_edges : modules->items[index]->traced))
            break;
    free(counts);
    if (index == modules->count) {
        busy->next_count = coverage->edges + 1 + coverage->edges * GROWTH_PERCENT / 100;
        return NULL;
    }
    busy->is_taken[index] = true;
    return modules->items[index];
}

void busy_modules_close(struct busy_modules *busy)
{
    free(busy->is_taken);
}
