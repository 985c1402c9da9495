// A context-free grammar over bytes.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/map.h"

// An element of a rule is a byte, FIRST_SYMBOL plus a symbol's index, or END_OF_RULE.
enum {
    END_OF_RULE = 256,
    FIRST_SYMBOL,
};

struct byte_set {
    uint64_t words[4];
};

struct rule {
    uint32_t start;        // its first element
    uint32_t height;       // of its lowest tree
    struct byte_set first; // the bytes that it can begin with
};

struct symbol {
    char *name;
    struct rule *rules;
    size_t rule_count, rule_capacity;
    uint32_t height; // the least of its rules'
    struct byte_set first;
    bool is_nullable;
};

struct element {
    uint32_t value;
    uint32_t owner; // the symbol whose rule this is
};

// Zeroed, it is empty.
struct grammar {
    struct symbol *symbols;
    size_t symbol_count, symbol_capacity;
    struct element *elements;
    size_t element_count, element_capacity;
    struct map names;
    uint32_t start;
};

static inline bool byte_set_has(const struct byte_set *set, uint8_t byte)
{
    return set->words[byte / 64] >> byte % 64 & 1;
}

// The index of the symbol with this name; or MAP_ABSENT.
uint32_t grammar_find(const struct grammar *grammar, const char *name, size_t length);
// The same, but adds it if need be.
uint32_t grammar_define(struct grammar *grammar, const char *name, size_t length);

// Elements follow, up to END_OF_RULE.
void grammar_begin_rule(struct grammar *grammar, uint32_t symbol);
void grammar_add_element(struct grammar *grammar, uint32_t symbol, uint32_t value);

// After the last rule: works out the rest, and refuses a symbol that derives nothing.
bool grammar_analyse(struct grammar *grammar, struct error *error);
void grammar_close(struct grammar *grammar);
