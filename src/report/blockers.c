// Many branches may lead to one large function. So blockers are picked greedily, and the code
// behind each is taken away from the others. Claims only shrink what is left, so a blocker needs
// measuring again only when it comes to the top.
#include "report/blockers.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "report/compiler_code.h"

enum {
    // Blocks that the first measuring of all candidates may visit: about a second's work.
    WALK_BUDGET = 100 * 1000 * 1000,
    // Clues further from the branch than this many blocks say little about it.
    CLUE_BLOCKS = 200,
};

struct candidates {
    struct blocker *items;
    size_t count, capacity;
};

static void consider(struct candidates *all, const bool *is_compilers, struct blocker blocker)
{
    if (blocker.beyond == NO_BLOCK || reach_ran(&blocker.module_coverage->reach, blocker.beyond) ||
        is_compilers[blocker.block] || is_compilers[blocker.beyond])
        return;
    RESERVE(all->items, all->capacity, all->count + 1);
    all->items[all->count++] = blocker;
}

// Returns the number of conditional branches that went one way.
static size_t collect(struct candidates *all, struct module_coverage *module_coverage)
{
    const struct cfg *cfg = &module_coverage->cfg;
    bool *is_compilers = compiler_code_find(cfg);
    size_t one_way = 0;
    for (uint32_t i = 0; i < cfg->block_count; i++) {
        const struct cfg_block *block = &cfg->blocks[i];
        unsigned ways = module_coverage->reach.marks[i] & (REACH_TAKEN | REACH_FELL);
        if (block->exit == EXIT_BRANCH && ways == REACH_FELL)
            consider(
                all, is_compilers,
                (struct blocker){module_coverage, i, block->target, .kind = BLOCKER_NEVER_TAKEN});
        if (block->exit == EXIT_BRANCH && ways == REACH_TAKEN)
            consider(
                all, is_compilers,
                (struct blocker){module_coverage, i, block->next, .kind = BLOCKER_ALWAYS_TAKEN});
        one_way += block->exit == EXIT_BRANCH && (ways == REACH_FELL || ways == REACH_TAKEN);

        const uint32_t *cases = cfg->cases + block->first_case;
        for (uint32_t k = 0; ways && k < block->case_count; k++)
            if (k == 0 || cases[k] != cases[k - 1])
                consider(all, is_compilers,
                         (struct blocker){module_coverage, i, cases[k], BLOCKER_CASE, .entry = k});
    }
    free(is_compilers);
    return one_way;
}

static bool ranks_above(const struct blocker *a, const struct blocker *b)
{
    if (a->instructions != b->instructions)
        return a->instructions > b->instructions;
    if (a->module_coverage != b->module_coverage)
        return a->module_coverage->module->index < b->module_coverage->module->index;
    return a->block != b->block ? a->block < b->block : a->entry < b->entry;
}

// The candidates are a binary heap. Returns where the one at `at` comes to rest.
static size_t sift_down(struct candidates *heap, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child +=
            child + 1 < heap->count && ranks_above(&heap->items[child + 1], &heap->items[child]);
        if (!ranks_above(&heap->items[child], &heap->items[at]))
            break;
        struct blocker lower = heap->items[at];
        heap->items[at] = heap->items[child];
        heap->items[child] = lower;
    }
    return at;
}

// From the walk that measured it.
static void describe(struct blocker *blocker)
{
    const struct reach *reach = &blocker->module_coverage->reach;
    for (uint32_t i = 0; i < reach->walk_count; i++) {
        uint32_t block = reach->walk[i];
        const struct function *function =
            &reach->cfg->functions[reach->cfg->blocks[block].function];
        blocker->functions += function->first_block == block && !function->stubs;
        if (i < CLUE_BLOCKS)
            clues_gather(&blocker->clues, reach->cfg, block);
    }
}

static void pick(struct blocker_list *blockers, struct candidates *heap)
{
    for (size_t i = heap->count / 2; i-- > 0;)
        sift_down(heap, i);
    while (heap->count && blockers->count < BLOCKERS_MAX) {
        struct blocker *top = &heap->items[0];
        top->instructions = reach_behind(&top->module_coverage->reach, top->beyond, UINT32_MAX);
        if (sift_down(heap, 0) != 0)
            continue;
        if (!top->instructions)
            break;
        describe(top);
        reach_claim(&top->module_coverage->reach);
        blockers->items[blockers->count++] = *top;
        *top = heap->items[--heap->count];
        sift_down(heap, 0);
    }
}

static void find_example(struct blocker *blocker, const struct edge_table *edges,
                         const struct rerun *rerun)
{
    uint64_t branch = blocker->module_coverage->cfg.blocks[blocker->block].last;
    for (size_t id = 0; id < edges->count; id++) {
        struct location from = edges->edges[id].from;
        struct edge_record record = rerun_edge(rerun, id);
        if (from.address == branch && from.module == blocker->module_coverage->module->index &&
            record.inputs > blocker->inputs) {
            blocker->inputs = record.inputs;
            blocker->example = record.example;
        }
    }
}

void blockers_find(struct blocker_list *blockers, struct coverage_map *coverage_map,
                   const struct edge_table *edges, const struct rerun *rerun)
{
    *blockers = (struct blocker_list){0};
    struct candidates all = {0};
    for (size_t i = 0; i < coverage_map->count; i++)
        blockers->one_way += collect(&all, coverage_map->items[i]);
    for (size_t i = 0; i < all.count; i++) {
        struct blocker *blocker = &all.items[i];
        blocker->instructions = reach_behind(&blocker->module_coverage->reach, blocker->beyond,
                                             (uint32_t)MAX(WALK_BUDGET / all.count, 1));
    }
    pick(blockers, &all);
    free(all.items);
    for (size_t i = 0; i < blockers->count; i++)
        find_example(&blockers->items[i], edges, rerun);
}
