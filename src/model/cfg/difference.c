#include "model/cfg/difference.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "model/cfg/matching.h"

enum {
    // A patch may do no more than swap two arguments or name another field. But more functions than
    // this with nothing else in them are the echo of a structure that grew.
    DISPLACED_MAX = 2,
};

// How a function compares with its partner.
enum verdict {
    SAME,
    DISPLACED,
    CHANGED,
};

// The tests by which blocks are paired, the strictest first.
enum test {
    TEST_CODE_IN_PLACE,
    TEST_OPERATIONS_IN_PLACE,
    TEST_CODE,
    TEST_OPERATIONS,
    TESTS,
};

// What tells a callee from others, alike in both builds. Twins need not be paired in the right
// order.
static uint64_t callee_of(const struct matching *matching, const struct matched_build *build,
                          const struct cfg_block *block)
{
    if (block->import || block->target == NO_BLOCK)
        return 0;
    const struct cfg *cfg = build->cfg;
    uint32_t callee = cfg->blocks[block->target].function;
    if (callee == block->function || cfg->functions[callee].first_block != block->target ||
        cfg->functions[callee].stubs || block->exit == EXIT_BRANCH || block->exit == EXIT_FALL)
        return 0;
    if (build == &matching->newer && build->partners[callee] != NO_FUNCTION)
        return matching->older.functions[build->partners[callee]].operations;
    return build->functions[callee].operations;
}

static void add_callees(const struct matching *matching, const struct matched_build *build,
                        uint64_t *sums)
{
    for (uint32_t i = 0; i < build->cfg->block_count; i++) {
        const struct cfg_block *block = &build->cfg->blocks[i];
        uint64_t callee = callee_of(matching, build, block);
        build->blocks[i].code += callee;
        build->blocks[i].operations += callee;
        sums[block->function] += callee;
    }
}

// Code without unwind tables is divided otherwise if only one of the builds has symbols.
static void excuse_other_divisions(const struct matching *matching, enum verdict *verdicts)
{
    const struct cfg *older = matching->older.cfg, *newer = matching->newer.cfg;
    struct map known = {0};
    for (uint32_t i = 0; i < older->block_count; i++)
        if (older->functions[older->blocks[i].function].guessed)
            map_put(&known, block_fingerprint(older, i).code, 0, i);
    for (uint32_t i = 0; i < newer->function_count; i++) {
        const struct function *function = &newer->functions[i];
        uint32_t partner = matching->newer.partners[i];
        bool is_old =
            verdicts[i] != SAME && function->guessed &&
            (partner == NO_FUNCTION || !function->name != !older->functions[partner].name);
        for (uint32_t k = 0; is_old && k < function->block_count; k++) {
            uint64_t code = block_fingerprint(newer, function->first_block + k).code;
            is_old = !code || map_get(&known, code, 0) != MAP_ABSENT;
        }
        verdicts[i] = is_old ? SAME : verdicts[i];
    }
    map_close(&known);
}

static enum verdict *judge(const struct matching *matching)
{
    const struct matched_build *older = &matching->older, *newer = &matching->newer;
    uint64_t *called_before = allocate(older->cfg->function_count, sizeof *called_before);
    uint64_t *called = allocate(newer->cfg->function_count, sizeof *called);
    add_callees(matching, older, called_before);
    add_callees(matching, newer, called);
    struct map known = {0};
    for (uint32_t i = 0; i < older->cfg->function_count; i++)
        map_put(&known, older->functions[i].code, called_before[i], i);

    enum verdict *verdicts = allocate(newer->cfg->function_count, sizeof *verdicts);
    for (uint32_t i = 0; i < newer->cfg->function_count; i++) {
        struct fingerprint now = newer->functions[i];
        uint32_t partner = newer->partners[i];
        if (newer->cfg->functions[i].stubs || !now.operations)
            verdicts[i] = SAME;
        else if (partner == NO_FUNCTION)
            verdicts[i] = map_get(&known, now.code, called[i]) == MAP_ABSENT ? CHANGED : SAME;
        else if (now.operations != older->functions[partner].operations ||
                 called[i] != called_before[partner])
            verdicts[i] = CHANGED;
        else
            verdicts[i] = now.code == older->functions[partner].code ? SAME : DISPLACED;
    }
    map_close(&known);
    free(called);
    free(called_before);
    return verdicts;
}

// Blocks.

// A function's blocks while they are being paired.
struct side {
    const struct cfg_block *blocks;
    const struct fingerprint *prints;
    uint32_t first, count;
    uint64_t *places;  // a hash of each one's neighbours
    enum test *passed; // the test that found it a partner; or TESTS
};

static void join(struct side *side, uint32_t from, uint32_t to_block)
{
    uint32_t to = to_block - side->first;
    if (to >= side->count)
        return;
    side->places[from] += scramble(side->prints[to].operations);
    side->places[to] += scramble(~side->prints[from].operations);
}

static struct side open_side(const struct matched_build *build, uint32_t index)
{
    const struct function *function = &build->cfg->functions[index];
    uint32_t first = function->first_block, count = function->block_count;
    struct side side = {build->cfg->blocks + first,
                        build->blocks + first,
                        first,
                        count,
                        allocate(count, sizeof *side.places),
                        allocate(count, sizeof *side.passed)};
    for (uint32_t i = 0; i < count; i++) {
        side.passed[i] = side.prints[i].code ? TESTS : TEST_CODE_IN_PLACE;
        if (!side.prints[i].code)
            continue;
        join(&side, i, side.blocks[i].next);
        join(&side, i, side.blocks[i].target);
    }
    return side;
}

static void close_side(struct side *side)
{
    free(side->places);
    free(side->passed);
}

// Adds 1 to the count of blocks that the test takes for this one, or takes 1 away if it can.
static bool adjust(struct map *counts, const struct side *side, uint32_t i, enum test test, int by)
{
    bool exact = test == TEST_CODE_IN_PLACE || test == TEST_CODE;
    uint64_t key = exact ? side->prints[i].code : side->prints[i].operations;
    uint64_t place = test < TEST_CODE ? side->places[i] : 0;
    uint32_t found = map_get(counts, key, place);
    int64_t count = (found == MAP_ABSENT ? 0 : (int64_t)found) + by;
    if (count >= 0)
        map_put(counts, key, place, (uint32_t)count);
    return count >= 0;
}

static void pair_blocks(struct side *older, struct side *newer, enum test test)
{
    struct map offered = {0}, taken = {0};
    for (uint32_t i = 0; i < older->count; i++)
        if (older->passed[i] == TESTS)
            adjust(&offered, older, i, test, 1);
    for (uint32_t i = 0; i < newer->count; i++)
        if (newer->passed[i] == TESTS && adjust(&offered, newer, i, test, -1))
            newer->passed[i] = test, adjust(&taken, newer, i, test, 1);
    for (uint32_t i = 0; i < older->count; i++)
        if (older->passed[i] == TESTS && adjust(&taken, older, i, test, -1))
            older->passed[i] = test;
    map_close(&offered);
    map_close(&taken);
}

// Marks the blocks that passed no test as strict as this one. False if there are none.
static bool mark_blocks(const struct side *side, enum test test, bool *changed)
{
    bool any = false;
    for (uint32_t i = 0; i < side->count; i++) {
        bool differs = side->passed[i] > test && (side->prints[i].operations || test == 0);
        changed[side->first + i] |= differs;
        any |= differs;
    }
    return any;
}

static void mark_function(const struct matching *matching, uint32_t index, bool *changed)
{
    uint32_t partner = matching->newer.partners[index];
    struct side newer = open_side(&matching->newer, index);
    if (partner != NO_FUNCTION) {
        struct side older = open_side(&matching->older, partner);
        for (enum test test = 0; test < TESTS; test++)
            pair_blocks(&older, &newer, test);
        close_side(&older);
    }
    // New operations, or else old ones in a new place, or else with other registers or offsets.
    if (!mark_blocks(&newer, TEST_OPERATIONS, changed) &&
        !mark_blocks(&newer, TEST_OPERATIONS_IN_PLACE, changed) &&
        !mark_blocks(&newer, TEST_CODE_IN_PLACE, changed))
        for (uint32_t i = 0; i < newer.count; i++)
            changed[newer.first + i] |= newer.prints[i].code != 0;
    close_side(&newer);
}

struct difference difference_find(const struct cfg *older, const struct cfg *newer, bool *changed)
{
    struct matching matching;
    matching_open(&matching, older, newer);
    enum verdict *verdicts = judge(&matching);
    excuse_other_divisions(&matching, verdicts);
    struct difference difference = {0};
    for (uint32_t i = 0; i < newer->function_count; i++) {
        difference.total += !newer->functions[i].stubs;
        difference.paired += matching.newer.partners[i] != NO_FUNCTION;
        difference.functions += verdicts[i] == CHANGED;
        difference.displaced += verdicts[i] == DISPLACED;
    }
    bool takes_displaced = difference.displaced <= DISPLACED_MAX || difference.functions == 0;
    if (takes_displaced) {
        difference.functions += difference.displaced;
        difference.displaced = 0;
    }
    for (uint32_t i = 0; i < newer->function_count; i++)
        if (verdicts[i] == CHANGED || (verdicts[i] == DISPLACED && takes_displaced))
            mark_function(&matching, i, changed);
    free(verdicts);
    matching_close(&matching);
    return difference;
}
