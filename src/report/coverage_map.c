#include "report/coverage_map.h"

#include <stdlib.h>

#include "base/memory.h"
#include "target/target.h"

enum {
    // The edges that the compiler's own destructor makes in any library when the program exits.
    IDLE_LIBRARY_EDGES = 3,
};

static void add_ratio(struct ratio *sum, struct ratio part)
{
    sum->reached += part.reached;
    sum->total += part.total;
}

static void add_coverage(struct coverage *sum, struct coverage part)
{
    add_ratio(&sum->instructions, part.instructions);
    add_ratio(&sum->branches, part.branches);
    add_ratio(&sum->functions, part.functions);
}

struct coverage function_coverage(const struct module_coverage *module_coverage, uint32_t index)
{
    const struct function *function = &module_coverage->cfg.functions[index];
    struct coverage coverage = {0};
    if (function->stubs)
        return coverage;
    for (uint32_t i = function->first_block; i < function->first_block + function->block_count;
         i++) {
        const struct cfg_block *block = &module_coverage->cfg.blocks[i];
        unsigned marks = module_coverage->reach.marks[i];
        uint64_t ways = (marks & REACH_TAKEN ? 1U : 0) + (marks & REACH_FELL ? 1U : 0);
        add_ratio(&coverage.instructions,
                  (struct ratio){marks & REACH_RAN ? block->instructions : 0, block->instructions});
        if (block->exit == EXIT_BRANCH)
            add_ratio(&coverage.branches, (struct ratio){ways, 2});
    }
    coverage.functions = (struct ratio){coverage.instructions.reached > 0, 1};
    return coverage;
}

// A program links libraries that it never calls for the job at hand. They would swamp the totals.
static bool *find_used_modules(const struct target *target, const struct rerun *rerun)
{
    bool *used = allocate(target->modules.count, sizeof *used);
    size_t *edges = allocate(target->modules.count, sizeof *edges);
    for (size_t id = 0; id < target->edges.count; id++) {
        struct edge_record record = rerun_edge(rerun, id);
        uint32_t from = target->edges.edges[id].from.module;
        uint32_t to = target->edges.edges[id].to.module;
        if ((record.inputs || record.at_start) &&
            (from != to || ++edges[from] > IDLE_LIBRARY_EDGES ||
             target->modules.items[from]->role == MODULE_EXECUTABLE))
            used[from] = used[to] = true;
    }
    free(edges);
    return used;
}

static void open_territories(struct coverage_map *coverage_map, const struct target *target,
                             const struct rerun *rerun, const struct log *log)
{
    bool *used = find_used_modules(target, rerun);
    for (size_t i = 0; i < coverage_map->module_count; i++) {
        if (!used[i])
            continue;
        const struct module *module = target->modules.items[i];
        struct module_coverage *module_coverage = allocate(1, sizeof *module_coverage);
        struct error why;
        if (cfg_open(&module_coverage->cfg, &module->image, module->name, &why)) {
            module_coverage->module = module;
            reach_open(&module_coverage->reach, &module_coverage->cfg);
            coverage_map->items[coverage_map->count++] = coverage_map->by_module[i] =
                module_coverage;
        } else {
            log_note(log, "%s; it is left out", why.message);
            coverage_map->too_large[i] = true;
            free(module_coverage);
        }
    }
    free(used);
}

static void add_edge(struct coverage_map *coverage_map, const struct edge *edge, bool counts)
{
    struct module_coverage *from = coverage_map->by_module[edge->from.module];
    struct module_coverage *to = coverage_map->by_module[edge->to.module];
    coverage_map->edges += counts;
    if (from) {
        reach_leave(&from->reach, edge->from.address, from == to ? edge->to.address : 0);
        from->edges += counts;
    }
    if (to)
        reach_arrive(&to->reach, edge->to.address);
}

static int by_edges(const void *left, const void *right)
{
    const struct module_coverage *a = *(struct module_coverage *const *)left;
    const struct module_coverage *b = *(struct module_coverage *const *)right;
    if (a->edges != b->edges)
        return a->edges > b->edges ? -1 : 1;
    return a->module->index < b->module->index ? -1 : 1;
}

void coverage_map_open(struct coverage_map *coverage_map, const struct target *target,
                       const struct rerun *rerun, const struct log *log)
{
    *coverage_map = (struct coverage_map){.module_count = target->modules.count};
    coverage_map->items = allocate(coverage_map->module_count, sizeof(struct module_coverage *));
    coverage_map->by_module =
        allocate(coverage_map->module_count, sizeof(struct module_coverage *));
    coverage_map->too_large = allocate(coverage_map->module_count, sizeof *coverage_map->too_large);
    open_territories(coverage_map, target, rerun, log);

    for (size_t id = 0; id < target->edges.count; id++) {
        struct edge_record record = rerun_edge(rerun, id);
        if (record.inputs || record.at_start)
            add_edge(coverage_map, &target->edges.edges[id], record.inputs > 0);
    }
    for (size_t i = 0; i < coverage_map->count; i++) {
        struct module_coverage *module_coverage = coverage_map->items[i];
        reach_settle(&module_coverage->reach, module_coverage->module->role == MODULE_EXECUTABLE);
        for (uint32_t k = 0; k < module_coverage->cfg.function_count; k++)
            add_coverage(&module_coverage->coverage, function_coverage(module_coverage, k));
        add_coverage(&coverage_map->coverage, module_coverage->coverage);
    }
    qsort(coverage_map->items, coverage_map->count, sizeof(struct module_coverage *), by_edges);
}

void coverage_map_close(struct coverage_map *coverage_map)
{
    for (size_t i = 0; i < coverage_map->count; i++) {
        reach_close(&coverage_map->items[i]->reach);
        cfg_close(&coverage_map->items[i]->cfg);
        free(coverage_map->items[i]);
    }
    free(coverage_map->items);
    free(coverage_map->by_module);
    free(coverage_map->too_large);
}
