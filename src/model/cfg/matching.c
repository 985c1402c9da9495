#include "model/cfg/matching.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/memory.h"
#include "base/order.h"

enum {
    // A block that more of the unpaired functions have says nothing about any.
    SHARERS_MAX = 32,
    // Of their instructions, for two functions to count as one.
    SHARED_MIN_PERCENT = 30,
};

static bool is_unpaired(const struct matched_build *build, uint32_t index)
{
    return index < build->cfg->function_count && build->partners[index] == NO_FUNCTION &&
           !build->cfg->functions[index].stubs;
}

static void pair(struct matching *matching, uint32_t older, uint32_t newer)
{
    if (!is_unpaired(&matching->older, older) || !is_unpaired(&matching->newer, newer))
        return;
    matching->older.partners[older] = newer;
    matching->newer.partners[newer] = older;
}

// By a key that two functions have alike.

struct keyed {
    uint64_t key;
    uint32_t function;
};

struct keyed_list {
    struct keyed *items; // by key, and then by address
    size_t count;
};

// 0 for none.
typedef uint64_t key_of(const struct matched_build *build, uint32_t index);

static uint64_t name_of(const struct matched_build *build, uint32_t index)
{
    const char *name = build->cfg->functions[index].name;
    return name ? XXH3_64bits(name, strlen(name)) : 0;
}

static uint64_t code_of(const struct matched_build *build, uint32_t index)
{
    return build->functions[index].code;
}

static uint64_t operations_of(const struct matched_build *build, uint32_t index)
{
    return build->functions[index].operations;
}

static uint64_t mentions_of(const struct matched_build *build, uint32_t index)
{
    return build->functions[index].mentions;
}

static int by_key(const void *left, const void *right)
{
    const struct keyed *a = left, *b = right;
    return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->function, b->function);
}

static struct keyed_list list_unpaired(const struct matched_build *build, key_of *key)
{
    struct keyed_list list = {allocate(build->cfg->function_count, sizeof *list.items), 0};
    for (uint32_t i = 0; i < build->cfg->function_count; i++)
        if (is_unpaired(build, i) && key(build, i))
            list.items[list.count++] = (struct keyed){key(build, i), i};
    qsort(list.items, list.count, sizeof *list.items, by_key);
    return list;
}

// The first item with this key or a greater one.
static size_t find_key(struct keyed_list list, uint64_t key)
{
    size_t low = 0, high = list.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (list.items[middle].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static size_t count_key(struct keyed_list list, uint64_t key)
{
    return (key == UINT64_MAX ? list.count : find_key(list, key + 1)) - find_key(list, key);
}

// Functions that share a key are paired in their order, if both builds have as many.
static void pair_by_key(struct matching *matching, key_of *key)
{
    struct keyed_list older = list_unpaired(&matching->older, key);
    struct keyed_list newer = list_unpaired(&matching->newer, key);
    for (size_t i = 0, count; i < newer.count; i += count) {
        uint64_t shared = newer.items[i].key;
        count = count_key(newer, shared);
        const struct keyed *others = older.items + find_key(older, shared);
        for (size_t k = 0; k < count && count_key(older, shared) == count; k++)
            pair(matching, others[k].function, newer.items[i + k].function);
    }
    free(older.items);
    free(newer.items);
}

// By shared blocks.

struct likeness {
    uint32_t older, newer;
    uint64_t percent;
};

static int by_likeness(const void *left, const void *right)
{
    const struct likeness *a = left, *b = right;
    return a->percent != b->percent ? COMPARE(b->percent, a->percent) : COMPARE(a->newer, b->newer);
}

static uint64_t count_instructions(const struct cfg *cfg, uint32_t index)
{
    const struct function *function = &cfg->functions[index];
    uint64_t count = 0;
    for (uint32_t i = 0; i < function->block_count; i++)
        count += cfg->blocks[function->first_block + i].instructions;
    return count;
}

// The operations of each block, once for each unpaired function that has it.
static struct keyed_list list_blocks(const struct matched_build *build)
{
    const struct cfg *cfg = build->cfg;
    struct keyed_list list = {allocate(cfg->block_count, sizeof *list.items), 0};
    struct map seen = {0};
    for (uint32_t i = 0; i < cfg->block_count; i++) {
        struct keyed item = {build->blocks[i].operations, cfg->blocks[i].function};
        if (!item.key || !is_unpaired(build, item.function) ||
            map_get(&seen, item.key, item.function) != MAP_ABSENT)
            continue;
        map_put(&seen, item.key, item.function, 0);
        list.items[list.count++] = item;
    }
    map_close(&seen);
    qsort(list.items, list.count, sizeof *list.items, by_key);
    return list;
}

static struct likeness find_likest(const struct matching *matching, struct keyed_list blocks,
                                   uint32_t index)
{
    const struct cfg *cfg = matching->newer.cfg;
    const struct function *function = &cfg->functions[index];
    struct map votes = {0}; // instructions, by older function
    uint32_t best = NO_FUNCTION, most = 0;
    for (uint32_t i = function->first_block; i < function->first_block + function->block_count;
         i++) {
        uint64_t key = matching->newer.blocks[i].operations;
        size_t first = find_key(blocks, key), count = count_key(blocks, key);
        for (size_t k = first; count <= SHARERS_MAX && k < first + count; k++) {
            uint32_t other = blocks.items[k].function, before = map_get(&votes, other, 0);
            uint32_t shared = (before == MAP_ABSENT ? 0 : before) + cfg->blocks[i].instructions;
            map_put(&votes, other, 0, shared);
            if (shared > most)
                best = other, most = shared;
        }
    }
    map_close(&votes);
    uint64_t total =
        count_instructions(cfg, index) + (most ? count_instructions(matching->older.cfg, best) : 0);
    return (struct likeness){best, index, total ? (uint64_t)most * 2 * 100 / total : 0};
}

static void pair_by_blocks(struct matching *matching)
{
    struct keyed_list blocks = list_blocks(&matching->older);
    struct likeness *found = allocate(matching->newer.cfg->function_count, sizeof *found);
    size_t count = 0;
    for (uint32_t i = 0; i < matching->newer.cfg->function_count; i++)
        if (is_unpaired(&matching->newer, i))
            found[count++] = find_likest(matching, blocks, i);
    qsort(found, count, sizeof *found, by_likeness);
    for (size_t i = 0; i < count && found[i].percent >= SHARED_MIN_PERCENT; i++)
        pair(matching, found[i].older, found[i].newer);
    free(found);
    free(blocks.items);
}

// By callers: where two partners have the same code, they call the same functions.

static uint32_t callee_at(const struct cfg *cfg, uint32_t index)
{
    uint32_t target = cfg->blocks[index].target;
    uint32_t callee = target == NO_BLOCK ? NO_FUNCTION : cfg->blocks[target].function;
    return callee != NO_FUNCTION && cfg->functions[callee].first_block == target ? callee
                                                                                 : NO_FUNCTION;
}

static void pair_by_callers(struct matching *matching)
{
    const struct matched_build *older = &matching->older, *newer = &matching->newer;
    for (uint32_t i = 0; i < newer->cfg->function_count; i++) {
        uint32_t partner = newer->partners[i];
        if (partner == NO_FUNCTION || code_of(older, partner) != code_of(newer, i))
            continue;
        const struct function *before = &older->cfg->functions[partner];
        const struct function *now = &newer->cfg->functions[i];
        for (uint32_t k = 0; before->block_count == now->block_count && k < now->block_count; k++)
            pair(matching, callee_at(older->cfg, before->first_block + k),
                 callee_at(newer->cfg, now->first_block + k));
    }
}

// By neighbours, since compilers and linkers mostly keep the order of functions.

// Pairs the runs of unpaired functions that follow two partners, as far as they have the same code,
// or whole if they are of one length and end at two more partners.
static void pair_after(struct matching *matching, uint32_t older, uint32_t newer, bool only_same)
{
    const struct matched_build *before = &matching->older, *now = &matching->newer;
    uint32_t count = 0;
    while (is_unpaired(before, older + count) && is_unpaired(now, newer + count) &&
           (!only_same || code_of(before, older + count) == code_of(now, newer + count)))
        count++;
    bool is_enclosed =
        newer + count < now->cfg->function_count && now->partners[newer + count] == older + count;
    for (uint32_t i = 0; (only_same || is_enclosed) && i < count; i++)
        pair(matching, older + i, newer + i);
}

static void pair_by_neighbours(struct matching *matching, bool only_same)
{
    for (uint32_t i = 0; i < matching->newer.cfg->function_count; i++)
        if (matching->newer.partners[i] != NO_FUNCTION)
            pair_after(matching, matching->newer.partners[i] + 1, i + 1, only_same);
}

static struct matched_build open_build(const struct cfg *cfg)
{
    struct matched_build build = {cfg, allocate(cfg->function_count, sizeof *build.functions),
                                  allocate(cfg->block_count, sizeof *build.blocks),
                                  allocate(cfg->function_count, sizeof *build.partners)};
    for (uint32_t i = 0; i < cfg->function_count; i++) {
        build.functions[i] =
            function_fingerprint(cfg, i, build.blocks + cfg->functions[i].first_block);
        build.partners[i] = NO_FUNCTION;
    }
    return build;
}

static void close_build(struct matched_build *build)
{
    free(build->functions);
    free(build->blocks);
    free(build->partners);
}

void matching_open(struct matching *matching, const struct cfg *older, const struct cfg *newer)
{
    *matching = (struct matching){open_build(older), open_build(newer)};
    pair_by_key(matching, name_of);
    pair_by_key(matching, code_of);
    pair_by_neighbours(matching, true);
    pair_by_key(matching, operations_of);
    pair_by_callers(matching);
    pair_by_blocks(matching);
    pair_by_key(matching, mentions_of);
    pair_by_neighbours(matching, false);
}

void matching_close(struct matching *matching)
{
    close_build(&matching->older);
    close_build(&matching->newer);
}
