#include "model/cfg/reach.h"

#include <stdlib.h>

#include "base/memory.h"

enum {
    // Blocks of straight code that are followed to find a branch. It only guards against loops.
    STRAIGHT_MAX = 16,
};

void reach_open(struct reach *reach, const struct cfg *cfg)
{
    *reach = (struct reach){.cfg = cfg,
                            .marks = allocate(cfg->block_count, sizeof *reach->marks),
                            .walk = allocate(cfg->block_count, sizeof *reach->walk)};
}

void reach_close(struct reach *reach)
{
    free(reach->marks);
    free(reach->walk);
}

void reach_leave(struct reach *reach, uint64_t from, uint64_t to)
{
    uint32_t index = cfg_block_at(reach->cfg, from);
    if (index == NO_BLOCK)
        return;
    const struct cfg_block *block = &reach->cfg->blocks[index];
    reach->marks[index] |= REACH_RAN;
    if (block->last != from)
        return;
    bool fell = block->exit == EXIT_BRANCH && to == block->address + block->size;
    if (fell)
        reach->marks[index] |= REACH_FELL;
    if (!fell || block->target == block->next)
        reach->marks[index] |= REACH_TAKEN;
}

void reach_arrive(struct reach *reach, uint64_t to)
{
    uint32_t index = cfg_block_at(reach->cfg, to);
    if (index != NO_BLOCK)
        reach->marks[index] |= REACH_RAN;
}

// Whether the block runs straight into a conditional branch that has made no edge. That is how we
// know of a call that could have returned and never did.
static bool is_refuted(const struct reach *reach, uint32_t index)
{
    for (int i = 0; i < STRAIGHT_MAX && index != NO_BLOCK; i++) {
        const struct cfg_block *block = &reach->cfg->blocks[index];
        if (block->exit == EXIT_BRANCH)
            return !(reach->marks[index] & (REACH_TAKEN | REACH_FELL));
        if (block->exit != EXIT_FALL && block->exit != EXIT_JUMP)
            break;
        index = block->exit == EXIT_FALL ? block->next : block->target;
    }
    return false;
}

static void infer(struct reach *reach, uint32_t index)
{
    if (index == NO_BLOCK || reach_ran(reach, index) || is_refuted(reach, index))
        return;
    reach->marks[index] |= REACH_RAN;
    reach->walk[reach->walk_count++] = index;
}

void reach_settle(struct reach *reach, bool started)
{
    const struct cfg *cfg = reach->cfg;
    reach->walk_count = 0;
    for (uint32_t i = 0; i < cfg->block_count; i++)
        if (reach_ran(reach, i))
            reach->walk[reach->walk_count++] = i;
    if (started) {
        infer(reach, cfg->entry);
        infer(reach, cfg->main);
    }
    for (uint32_t i = 0; i < reach->walk_count; i++) {
        const struct cfg_block *block = &cfg->blocks[reach->walk[i]];
        // No edge leads to a function that untraced code calls back.
        const struct function *function = &cfg->functions[block->function];
        if (!function->jumped_to && !function->stubs)
            infer(reach, function->first_block);
        if (block->exit != EXIT_BRANCH) {
            infer(reach, block->target);
            infer(reach, block->next);
        }
    }
    reach->walk_count = 0;
}

static void visit(struct reach *reach, uint32_t index)
{
    if (index == NO_BLOCK || reach->marks[index])
        return;
    reach->marks[index] = REACH_SEEN;
    reach->walk[reach->walk_count++] = index;
}

uint64_t reach_behind(struct reach *reach, uint32_t block, uint32_t limit)
{
    const struct cfg *cfg = reach->cfg;
    uint64_t instructions = 0;
    reach->walk_count = 0;
    visit(reach, block);
    for (uint32_t i = 0; i < reach->walk_count && i < limit; i++) {
        const struct cfg_block *found = &cfg->blocks[reach->walk[i]];
        if (!cfg->functions[found->function].stubs)
            instructions += found->instructions;
        visit(reach, found->next);
        visit(reach, found->target);
        for (uint32_t k = 0; k < found->case_count; k++)
            visit(reach, cfg->cases[found->first_case + k]);
    }
    for (uint32_t i = 0; i < reach->walk_count; i++)
        reach->marks[reach->walk[i]] = 0;
    if (reach->walk_count > limit)
        reach->walk_count = limit;
    return instructions;
}

void reach_claim(struct reach *reach)
{
    for (uint32_t i = 0; i < reach->walk_count; i++)
        reach->marks[reach->walk[i]] |= REACH_CLAIMED;
}
