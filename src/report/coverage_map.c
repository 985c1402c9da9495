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

struct coverage function_coverage(const struct territory *territory, uint32_t index)
{
    const struct function *function = &territory->cfg.functions[index];
    struct coverage coverage = {0};
    if (function->stubs)
        return coverage;
    for (uint32_t i = function->first_block; i < function->first_block + function->block_count;
         i++) {
        const struct block *block = &territory->cfg.blocks[i];
        unsigned marks = territory->reach.marks[i];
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
static bool *find_used_modules(const struct harness *harness, const struct rerun *rerun)
{
    bool *used = allocate(harness->modules.count, sizeof *used);
    size_t *edges = allocate(harness->modules.count, sizeof *edges);
    for (size_t id = 0; id < harness->edges.count; id++) {
        struct edge_record record = rerun_edge(rerun, id);
        uint32_t from = harness->edges.edges[id].from.module;
        uint32_t to = harness->edges.edges[id].to.module;
        if ((record.inputs || record.at_start) &&
            (from != to || ++edges[from] > IDLE_LIBRARY_EDGES ||
             harness->modules.items[from]->role == MODULE_EXECUTABLE))
            used[from] = used[to] = true;
    }
    free(edges);
    return used;
}

static void open_territories(struct atlas *atlas, const struct harness *harness,
                             const struct rerun *rerun, const struct log *log)
{
    bool *used = find_used_modules(harness, rerun);
    for (size_t i = 0; i < atlas->module_count; i++) {
        if (!used[i])
            continue;
        const struct module *module = harness->modules.items[i];
        struct territory *territory = allocate(1, sizeof *territory);
        struct error why;
        if (cfg_open(&territory->cfg, &module->image, module->name, &why)) {
            territory->module = module;
            reach_open(&territory->reach, &territory->cfg);
            atlas->items[atlas->count++] = atlas->by_module[i] = territory;
        } else {
            log_note(log, "%s; it is left out", why.message);
            atlas->too_large[i] = true;
            free(territory);
        }
    }
    free(used);
}

static void add_edge(struct atlas *atlas, const struct edge *edge, bool counts)
{
    struct territory *from = atlas->by_module[edge->from.module];
    struct territory *to = atlas->by_module[edge->to.module];
    atlas->edges += counts;
    if (from) {
        reach_leave(&from->reach, edge->from.address, from == to ? edge->to.address : 0);
        from->edges += counts;
    }
    if (to)
        reach_arrive(&to->reach, edge->to.address);
}

static int by_edges(const void *left, const void *right)
{
    const struct territory *a = *(struct territory *const *)left;
    const struct territory *b = *(struct territory *const *)right;
    if (a->edges != b->edges)
        return a->edges > b->edges ? -1 : 1;
    return a->module->index < b->module->index ? -1 : 1;
}

void atlas_open(struct atlas *atlas, const struct harness *harness, const struct rerun *rerun,
                const struct log *log)
{
    *atlas = (struct atlas){.module_count = harness->modules.count};
    atlas->items = allocate(atlas->module_count, sizeof(struct territory *));
    atlas->by_module = allocate(atlas->module_count, sizeof(struct territory *));
    atlas->too_large = allocate(atlas->module_count, sizeof *atlas->too_large);
    open_territories(atlas, harness, rerun, log);

    for (size_t id = 0; id < harness->edges.count; id++) {
        struct edge_record record = rerun_edge(rerun, id);
        if (record.inputs || record.at_start)
            add_edge(atlas, &harness->edges.edges[id], record.inputs > 0);
    }
    for (size_t i = 0; i < atlas->count; i++) {
        struct territory *territory = atlas->items[i];
        reach_settle(&territory->reach, territory->module->role == MODULE_EXECUTABLE);
        for (uint32_t k = 0; k < territory->cfg.function_count; k++)
            add_coverage(&territory->coverage, function_coverage(territory, k));
        add_coverage(&atlas->coverage, territory->coverage);
    }
    qsort(atlas->items, atlas->count, sizeof(struct territory *), by_edges);
}

void atlas_close(struct atlas *atlas)
{
    for (size_t i = 0; i < atlas->count; i++) {
        reach_close(&atlas->items[i]->reach);
        cfg_close(&atlas->items[i]->cfg);
        free(atlas->items[i]);
    }
    free(atlas->items);
    free(atlas->by_module);
    free(atlas->too_large);
}
