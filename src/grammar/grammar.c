#include "grammar/grammar.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/memory.h"

enum {
    MAX_HEIGHT = 1000 // of a symbol's lowest tree, which the generator builds by recursion
};

uint32_t grammar_find(const struct grammar *grammar, const char *name, size_t length)
{
    XXH128_hash_t hash = XXH3_128bits(name, length);
    return map_get(&grammar->names, hash.low64, hash.high64);
}

uint32_t grammar_define(struct grammar *grammar, const char *name, size_t length)
{
    uint32_t index = grammar_find(grammar, name, length);
    if (index != MAP_ABSENT)
        return index;
    RESERVE(grammar->symbols, grammar->symbol_capacity, grammar->symbol_count + 1);
    index = (uint32_t)grammar->symbol_count++;
    grammar->symbols[index].name = format_string("%.*s", (int)length, name);
    XXH128_hash_t hash = XXH3_128bits(name, length);
    map_put(&grammar->names, hash.low64, hash.high64, index);
    return index;
}

void grammar_begin_rule(struct grammar *grammar, uint32_t symbol)
{
    struct symbol *owner = &grammar->symbols[symbol];
    RESERVE(owner->rules, owner->rule_capacity, owner->rule_count + 1);
    owner->rules[owner->rule_count++].start = (uint32_t)grammar->element_count;
}

void grammar_add_element(struct grammar *grammar, uint32_t symbol, uint32_t value)
{
    RESERVE(grammar->elements, grammar->element_capacity, grammar->element_count + 1);
    grammar->elements[grammar->element_count++] = (struct element){value, symbol};
}

// The first symbol in the rule that has no tree below this height; or NULL.
static const struct symbol *obstacle(const struct grammar *grammar, const struct rule *rule,
                                     uint32_t height)
{
    for (const struct element *at = &grammar->elements[rule->start]; at->value != END_OF_RULE;
         at++) {
        if (at->value < FIRST_SYMBOL)
            continue;
        const struct symbol *child = &grammar->symbols[at->value - FIRST_SYMBOL];
        if (!child->height || child->height >= height)
            return child;
    }
    return NULL;
}

static bool assign_height(struct grammar *grammar, uint32_t height)
{
    bool has_changed = false;
    for (size_t i = 0; i < grammar->symbol_count; i++) {
        struct symbol *symbol = &grammar->symbols[i];
        for (struct rule *rule = symbol->rules; rule < symbol->rules + symbol->rule_count; rule++) {
            if (rule->height || obstacle(grammar, rule, height))
                continue;
            rule->height = height;
            symbol->height = symbol->height ? symbol->height : height;
            has_changed = true;
        }
    }
    return has_changed;
}

// Follows the obstacles into their cycle, where the fault lies.
static const char *culprit(const struct grammar *grammar, const struct symbol *symbol)
{
    for (size_t i = 0; i < grammar->symbol_count; i++)
        symbol = obstacle(grammar, symbol->rules, UINT32_MAX);
    return symbol->name;
}

static bool unite(struct byte_set *set, const struct byte_set *other)
{
    struct byte_set before = *set;
    for (size_t i = 0; i < COUNT_OF(set->words); i++)
        set->words[i] |= other->words[i];
    return memcmp(&before, set, sizeof before) != 0;
}

// Says whether the symbol has learnt something from this rule.
static bool spread_first(const struct grammar *grammar, struct symbol *symbol, struct rule *rule)
{
    const struct element *at = &grammar->elements[rule->start];
    for (; at->value >= FIRST_SYMBOL; at++) {
        const struct symbol *child = &grammar->symbols[at->value - FIRST_SYMBOL];
        unite(&rule->first, &child->first);
        if (!child->is_nullable)
            break;
    }
    if (at->value < END_OF_RULE)
        rule->first.words[at->value / 64] |= 1ULL << at->value % 64;
    bool becomes_nullable = at->value == END_OF_RULE && !symbol->is_nullable;
    symbol->is_nullable |= becomes_nullable;
    return unite(&symbol->first, &rule->first) || becomes_nullable;
}

static void find_first_sets(struct grammar *grammar)
{
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t i = grammar->symbol_count; i-- > 0;)
            for (size_t j = 0; j < grammar->symbols[i].rule_count; j++)
                has_changed |=
                    spread_first(grammar, &grammar->symbols[i], &grammar->symbols[i].rules[j]);
    }
}

bool grammar_analyse(struct grammar *grammar, struct error *error)
{
    for (uint32_t height = 1; assign_height(grammar, height); height++)
        if (height > MAX_HEIGHT)
            return fail(error, "its shortest derivations nest over %d deep; flatten the rules",
                        MAX_HEIGHT);
    for (size_t i = 0; i < grammar->symbol_count; i++)
        if (!grammar->symbols[i].height)
            return fail(error,
                        "%s has no finite derivation; give it a rule that does not lead back to it",
                        culprit(grammar, &grammar->symbols[i]));
    find_first_sets(grammar);
    return true;
}

void grammar_close(struct grammar *grammar)
{
    for (size_t i = 0; i < grammar->symbol_count; i++) {
        free(grammar->symbols[i].name);
        free(grammar->symbols[i].rules);
    }
    free(grammar->symbols);
    free(grammar->elements);
    map_close(&grammar->names);
}
