#include "triage/keys.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/memory.h"
#include "base/order.h"
#include "base/random.h"
#include "model/cfg/decoded.h"

// The ways to recognise a function. The first outlasts the most.
enum naming {
    BY_SYMBOL,
    BY_MENTIONS,
    BY_OPERATIONS,
    BY_CODE,
    NAMINGS
};

enum {
    COLD_STEPS =
        8 // back from a block in a function's cold part, to find the branch that leads there
};

// A place in terms that last.
struct site {
    uint64_t functions[NAMINGS]; // 0 for each way that does not single the function out
    uint64_t block, position; // what its block computes; and that with where it is in the function
};

static uint64_t mix(uint64_t key, uint64_t value)
{
    return scramble(key ^ scramble(value + 1));
}

static uint64_t hash_text(const char *text)
{
    return XXH3_64bits(text, strlen(text));
}

void key_list_add(struct key_list *list, uint64_t key)
{
    if (list->count < COUNT_OF(list->items) && !key_lists_meet(list, &(struct key_list){{key}, 1}))
        list->items[list->count++] = key;
}

bool key_lists_meet(const struct key_list *a, const struct key_list *b)
{
    for (size_t i = 0; i < a->count; i++)
        for (size_t j = 0; j < b->count; j++)
            if (a->items[i] == b->items[j])
                return true;
    return false;
}

// Functions.

// A compiler's suffixes, as in parse.isra.0, come and go.
static uint64_t name_of(const struct cfg *cfg, const struct fingerprint *prints, uint32_t function,
                        enum naming naming)
{
    const char *symbol = cfg->functions[function].name;
    if (naming == BY_SYMBOL)
        return symbol && *symbol && !strstr(symbol, ".cold")
                   ? XXH3_64bits(symbol, strcspn(symbol, "."))
                   : 0;
    if (naming == BY_MENTIONS)
        return prints[function].mentions;
    return naming == BY_OPERATIONS ? prints[function].operations : prints[function].code;
}

// Functions with the very same code are told apart by their order.
static void name_function(struct site *site, const struct cfg *cfg,
                          const struct fingerprint *prints, uint32_t function)
{
    for (enum naming naming = 0; naming < NAMINGS; naming++) {
        uint64_t name = name_of(cfg, prints, function, naming), twins = 0, before = 0;
        for (uint32_t other = 0; other < cfg->function_count; other++) {
            bool is_twin = other != function && name_of(cfg, prints, other, naming) == name;
            twins += is_twin;
            before += is_twin && other < function;
        }
        if (naming == BY_CODE)
            site->functions[naming] = mix(mix(name, twins), before);
        else
            site->functions[naming] = name && !twins ? name : 0;
    }
}

// Blocks.

static bool leads_to(const struct cfg *cfg, const struct cfg_block *from, uint32_t block)
{
    for (uint32_t i = 0; i < from->case_count; i++)
        if (cfg->cases[from->first_case + i] == block)
            return true;
    return from->next == block || (from->exit != EXIT_CALL && from->target == block);
}

static uint32_t first_predecessor(const struct cfg *cfg, uint32_t block)
{
    for (uint32_t i = 0; i < cfg->block_count; i++)
        if (i != block && leads_to(cfg, &cfg->blocks[i], block))
            return i;
    return NO_BLOCK;
}

// A cold part looks like a function that never returns, and is often no more than a call of abort.
// Gives the block that leads there, or for any other block that itself.
static uint32_t anchor_of(const struct cfg *cfg, uint32_t block)
{
    uint32_t function = cfg->blocks[block].function, at = block;
    if (!cfg->functions[function].jumped_to)
        return block;
    for (int i = 0; i < COLD_STEPS && at != NO_BLOCK && cfg->blocks[at].function == function; i++)
        at = first_predecessor(cfg, at);
    bool is_cold = at != NO_BLOCK && cfg->blocks[at].function != function &&
                   cfg->blocks[at].exit == EXIT_BRANCH;
    return is_cold ? at : block;
}

static uint64_t hash_predecessors(const struct cfg *cfg, const struct function *function,
                                  const struct fingerprint *blocks, uint32_t block)
{
    uint64_t sum = 0;
    for (uint32_t i = 0; i < function->block_count; i++)
        if (leads_to(cfg, &cfg->blocks[function->first_block + i], function->first_block + block))
            sum += blocks[i].operations;
    return sum;
}

// No more goes into it than it takes to single the block out: what it computes, then what leads to
// it, then its order. So an edit elsewhere in the function seldom matters, and a new copy of the
// block takes no key that the old one had.
static uint64_t position_of(const struct cfg *cfg, uint32_t index)
{
    const struct function *function = &cfg->functions[cfg->blocks[index].function];
    struct fingerprint *blocks = allocate(function->block_count, sizeof *blocks);
    function_fingerprint(cfg, cfg->blocks[index].function, blocks);
    uint32_t block = index - function->first_block;
    uint64_t position = blocks[block].operations, alike = 0, twins = 0, before = 0;
    uint64_t predecessors = hash_predecessors(cfg, function, blocks, block);
    for (uint32_t other = 0; other < function->block_count; other++) {
        if (other == block || blocks[other].operations != position)
            continue;
        bool is_twin = hash_predecessors(cfg, function, blocks, other) == predecessors;
        alike++;
        twins += is_twin;
        before += is_twin && other < block;
    }
    free(blocks);
    return alike ? mix(mix(mix(position, predecessors), twins), before) : position;
}

// The accesses to memory that come first in the block, but for those to the frame. A call is last.
static uint64_t accesses_before(const struct cfg *cfg, const struct cfg_block *block,
                                uint64_t address)
{
    uint64_t count = 0;
    struct decoded next;
    for (uint64_t at = block->address;
         decode_in_block(&next, cfg, block, at) && decoded_end(&next) <= address;
         at = decoded_end(&next)) {
        for (size_t i = 0; i < next.instruction.operand_count_visible; i++) {
            const ZydisDecodedOperandMem *memory = &next.operands[i].mem;
            count += next.operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
                     memory->type == ZYDIS_MEMOP_TYPE_MEM && memory->base != ZYDIS_REGISTER_RSP &&
                     next.instruction.mnemonic != ZYDIS_MNEMONIC_NOP &&
                     !(memory->base == ZYDIS_REGISTER_RBP && memory->disp.value < 0);
        }
    }
    return count;
}

static bool find_site(struct site *site, const struct stack *stack, size_t index,
                      struct symbols *symbols)
{
    struct code_place place = stack_place(stack, index);
    const struct cfg *cfg = index < stack->count ? symbols_cfg(symbols, place.path) : NULL;
    uint32_t block = cfg ? cfg_block_at(cfg, place.address) : NO_BLOCK;
    if (block == NO_BLOCK)
        return false;
    uint32_t anchor = anchor_of(cfg, block);
    name_function(site, cfg, symbols_fingerprints(symbols, place.path),
                  cfg->blocks[anchor].function);
    site->block = block_fingerprint(cfg, anchor).operations;
    site->position =
        mix(position_of(cfg, anchor), accesses_before(cfg, &cfg->blocks[block], place.address));
    if (anchor != block)
        site->position = mix(site->position, block_fingerprint(cfg, block).operations);
    return true;
}

static uint64_t best_name(const struct site *site)
{
    enum naming naming = 0;
    while (naming < BY_CODE && !site->functions[naming])
        naming++;
    return site->functions[naming];
}

// Keys.

static void add_site(struct keys *keys, const struct site *site, uint64_t sort)
{
    for (enum naming naming = 0; naming < NAMINGS; naming++) {
        if (!site->functions[naming])
            continue;
        key_list_add(&keys->place, mix(mix(sort, site->functions[naming]), site->position));
        key_list_add(&keys->surroundings, site->functions[naming]);
    }
}

static int by_best_name(const void *left, const void *right)
{
    return COMPARE(best_name(left), best_name(right));
}

// Each function that recurs, in an order that does not depend on where the stack ran out.
static bool add_recursion(struct keys *keys, const struct stack *stack, uint64_t sort,
                          struct symbols *symbols)
{
    struct site sites[STACK_MAX_PLACES];
    size_t count = 0;
    for (size_t i = stack->culprit; i < stack->count; i++) {
        size_t earlier = 0;
        for (size_t j = stack->culprit; j < i; j++)
            earlier += stack->places[j].path == stack->places[i].path &&
                       stack->places[j].address == stack->places[i].address;
        if (earlier == 1 && !symbols_is_run_time(symbols, stack_place(stack, i)) &&
            find_site(&sites[count], stack, i, symbols))
            sites[count++].position = 0;
    }
    qsort(sites, count, sizeof *sites, by_best_name);
    for (size_t i = 0; i < count; i++)
        add_site(keys, &sites[i], sort);
    return count > 0;
}

static uint64_t whole_site(const struct stack *stack, size_t index, struct symbols *symbols)
{
    struct site site;
    return find_site(&site, stack, index, symbols) ? mix(best_name(&site), site.position) : 0;
}

// As for marks, a `die` function may have several reasons of its own.
static uint64_t sort_of(const struct diagnosis *diagnosis, struct symbols *symbols)
{
    const struct stack *where = &diagnosis->where;
    enum bug_kind kind = diagnosis->kind;
    uint64_t sort = hash_text(bug_kind_id(bug_kind_family(kind)));
    if (kind == BUG_EXIT)
        sort = mix(sort, (uint64_t)diagnosis->exit_status);
    if (where->helper != where->culprit &&
        (kind == BUG_ABORT || kind == BUG_EXIT || kind == BUG_PANIC))
        sort = mix(sort, whole_site(where, where->helper, symbols));
    return sort;
}

static bool add_places(struct keys *keys, const struct diagnosis *diagnosis,
                       struct symbols *symbols)
{
    const struct stack *where = &diagnosis->where, *other = &diagnosis->other_thread;
    uint64_t sort = sort_of(diagnosis, symbols);
    struct site sites[2];
    if (diagnosis->kind == BUG_STACK_EXHAUSTION && add_recursion(keys, where, sort, symbols))
        return true;
    if (!find_site(&sites[0], where, where->culprit, symbols))
        return false;
    if (diagnosis->kind == BUG_STACK_EXHAUSTION || diagnosis->kind == BUG_STACK_BUFFER_OVERFLOW)
        sites[0].position = 0;
    else if (sites[0].block)
        key_list_add(&keys->surroundings, sites[0].block);
    // Either thread of a deadlock may be the one that is shown first.
    if (find_site(&sites[1], other, other->culprit, symbols)) {
        sites[0].position = sites[1].position = sites[0].position + sites[1].position;
        qsort(sites, 2, sizeof *sites, by_best_name);
        add_site(keys, &sites[1], sort);
    }
    add_site(keys, &sites[0], sort);
    return true;
}

void keys_find(struct keys *keys, const struct diagnosis *diagnosis, struct symbols *symbols)
{
    const struct source_line *raised = &diagnosis->raised;
    if (*raised->file)
        key_list_add(&keys->surroundings,
                     mix(hash_text(basename(raised->file)), hash_text(raised->function)));
    if (*raised->file || diagnosis->is_placeless || !add_places(keys, diagnosis, symbols))
        for (size_t i = 0; i < diagnosis->cause.count; i++)
            key_list_add(&keys->place, diagnosis->cause.marks[i]);
}
