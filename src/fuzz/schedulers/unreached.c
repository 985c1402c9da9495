#include "fuzz/schedulers/unreached.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "fuzz/busy_modules.h"
#include "model/cfg/reach.h"

enum {
    HORIZON = 64, // blocks; what lies further behind a branch has too many others before it
    // Of a module that is disassembled. That takes time and memory by the size of the code, and a
    // program links many libraries that it hardly calls.
    MIN_MODULE_EDGES = 32,
    MAX_CODE_BYTES = 8 << 20,
};

struct module_code {
    struct cfg cfg;
    struct reach reach;
};

static bool is_worth_disassembling(const struct module *module, size_t edges)
{
    uint64_t code = 0;
    for (size_t i = 0; i < module->image.segment_count; i++)
        code += module->image.segments[i].executable ? module->image.segments[i].file_size : 0;
    return edges >= MIN_MODULE_EDGES && code <= MAX_CODE_BYTES;
}

static struct module_code *disassemble(const struct module *module)
{
    struct module_code *module_code = allocate(1, sizeof *module_code);
    struct error ignored;
    if (!cfg_open(&module_code->cfg, &module->image, module->name, &ignored)) {
        free(module_code);
        return NULL;
    }
    reach_open(&module_code->reach, &module_code->cfg);
    return module_code;
}

static void disassemble_busy_modules(struct unreached *unreached, const struct edge_table *edges,
                                     const struct module_list *modules)
{
    RESERVE(unreached->by_module, unreached->module_capacity, modules->count);
    size_t *counts = count_edges_by_module(edges, modules, NULL);
    for (size_t i = 0; i < modules->count; i++)
        if (!unreached->by_module[i] && is_worth_disassembling(modules->items[i], counts[i]))
            unreached->by_module[i] = disassemble(modules->items[i]);
    free(counts);
}

static void mark_edge(const struct unreached *unreached, struct edge edge)
{
    struct module_code *from = unreached->by_module[edge.from.module];
    struct module_code *to = unreached->by_module[edge.to.module];
    if (from)
        reach_leave(&from->reach, edge.from.address, from == to ? edge.to.address : 0);
    if (to)
        reach_arrive(&to->reach, edge.to.address);
}

// A way that has never been taken counts one, even if it leads only to code that has run.
static uint32_t look_beside(const struct unreached *unreached, struct location branch)
{
    struct module_code *module_code = unreached->by_module[branch.module];
    uint32_t index = module_code ? cfg_block_at(&module_code->cfg, branch.address) : NO_BLOCK;
    if (index == NO_BLOCK)
        return UNREACHED_UNKNOWN;
    const struct cfg_block *block = &module_code->cfg.blocks[index];
    uint8_t marks = module_code->reach.marks[index];
    if (block->exit != EXIT_BRANCH || (marks & REACH_TAKEN && marks & REACH_FELL))
        return 0;
    uint32_t other_way = marks & REACH_TAKEN ? block->next : block->target;
    return 1 + (uint32_t)reach_behind(&module_code->reach, other_way, HORIZON);
}

void unreached_survey(struct unreached *unreached, const struct novelty *coverage,
                      const struct edge_table *edges, const struct module_list *modules)
{
    disassemble_busy_modules(unreached, edges, modules);
    unreached->count = MIN(edges->count, coverage->capacity);
    RESERVE(unreached->instructions, unreached->capacity, unreached->count);
    for (size_t id = 0; id < unreached->count; id++)
        if (coverage->buckets[id])
            mark_edge(unreached, edges->edges[id]);
    for (size_t i = 0; i < modules->count; i++)
        if (unreached->by_module[i])
            reach_settle(&unreached->by_module[i]->reach, false);
    for (size_t id = 0; id < unreached->count; id++)
        unreached->instructions[id] = coverage->buckets[id]
                                          ? look_beside(unreached, edges->edges[id].from)
                                          : UNREACHED_UNKNOWN;
}

void unreached_close(struct unreached *unreached)
{
    for (size_t i = 0; i < unreached->module_capacity; i++) {
        struct module_code *module_code = unreached->by_module[i];
        if (!module_code)
            continue;
        reach_close(&module_code->reach);
        cfg_close(&module_code->cfg);
        free(module_code);
    }
    free(unreached->by_module);
    free(unreached->instructions);
}
