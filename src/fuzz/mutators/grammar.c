// Nautilus's mutations of derivation trees. Each replaces the text of one node by other text that
// its symbol derives.
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "fuzz/base.h"
#include "fuzz/mutators/mutators.h"
#include "fuzz/round.h"
#include "grammar/generate.h"
#include "grammar/parse.h"

enum {
    MAX_TEXT = 8192,       // bytes, of one replacement
    MAX_EXTRA_HEIGHT = 10, // of a new subtree, above the lowest
    MAX_DEPTH = 3,         // replacements in a mutant
    MAX_TRIES = 16,
    MAX_DOUBLINGS = 6, // of a recursion
    FRESH_ONE_IN = 16, // mutants are generated from the start symbol
    // A tree takes some fifty times the memory of its text, so only the latest are kept.
    MAX_TREES = 1024,
    MAX_NODES = 1 << 21, // in all of those
};

struct kept_tree {
    const struct entry *entry;
    size_t nodes;
};

struct parsed {
    struct tree tree;
    bool is_known;
    struct kept_tree *place; // in the ring, or NULL; a trimmed entry keeps its own
};

struct parsed_input {
    struct tree tree;
    const uint8_t *data;
};

struct grammar_mutator {
    struct mutator mutator;
    const struct grammar *grammar;
    struct parsed_input entry, donor; // of this batch
    struct kept_tree kept[MAX_TREES]; // a ring
    size_t oldest, kept_count, kept_nodes;
    uint8_t text[MAX_TEXT];
};

static void forget_tree(void *data)
{
    struct parsed *parsed = data;
    tree_close(&parsed->tree);
    parsed->is_known = false;
}

static void cut_tree(void *data, uint32_t at, uint32_t size)
{
    (void)at;
    (void)size;
    forget_tree(data);
}

static const struct entry_data_type parsed_type = {
    .size = sizeof(struct parsed), .close = forget_tree, .cut = cut_tree};

static void forget_oldest(struct grammar_mutator *self)
{
    struct kept_tree oldest = self->kept[self->oldest];
    struct parsed *parsed = part_data(&self->mutator.part, oldest.entry);
    forget_tree(parsed);
    parsed->place = NULL;
    self->oldest = (self->oldest + 1) % MAX_TREES;
    self->kept_count--;
    self->kept_nodes -= oldest.nodes;
}

static struct parsed *parse_entry(struct grammar_mutator *self, const struct entry *entry)
{
    struct parsed *parsed = part_data(&self->mutator.part, entry);
    if (parsed->is_known)
        return parsed;
    while (self->kept_count == MAX_TREES || self->kept_nodes > MAX_NODES)
        forget_oldest(self);
    parsed->tree = tree_parse(self->grammar, entry_input(entry));
    parsed->is_known = true;
    if (parsed->place)
        self->kept_nodes -= parsed->place->nodes;
    else
        parsed->place = &self->kept[(self->oldest + self->kept_count++) % MAX_TREES];
    *parsed->place = (struct kept_tree){entry, parsed->tree.capacity};
    self->kept_nodes += parsed->tree.capacity;
    return parsed;
}

// The donor is one of those that have a tree, unless trimming has just taken that.
static void begin_batch(struct mutator *mutator, struct round *round, struct base *base)
{
    struct grammar_mutator *self = (struct grammar_mutator *)mutator;
    base->ignores_protection = true;
    self->entry = (struct parsed_input){parse_entry(self, round->entry)->tree, round->entry->data};
    size_t place = self->oldest + random_below(round->random, (uint32_t)self->kept_count);
    const struct entry *donor = self->kept[place % MAX_TREES].entry;
    const struct parsed *parsed = part_data(&mutator->part, donor);
    self->donor = (struct parsed_input){parsed->tree, donor->data};
}

static bool append(struct derivation *out, const uint8_t *data, uint32_t size)
{
    if (size > out->capacity - out->size)
        return false;
    memcpy(out->data + out->size, data, size);
    out->size += size;
    return true;
}

static bool regenerate(const struct grammar *grammar, uint32_t symbol, struct random *random,
                       struct derivation *out)
{
    uint32_t height = grammar->symbols[symbol].height + random_below(random, MAX_EXTRA_HEIGHT + 1);
    return grammar_generate(grammar, symbol, height, random, out);
}

static bool splice(const struct parsed_input *from, uint32_t symbol, struct random *random,
                   struct derivation *out)
{
    const struct tree_node *chosen = NULL;
    uint32_t seen = 0;
    for (size_t i = 0; i < from->tree.count; i++)
        if (from->tree.nodes[i].symbol == symbol && random_one_in(random, ++seen))
            chosen = &from->tree.nodes[i];
    return chosen && append(out, from->data + chosen->at, chosen->size);
}

// Repeats what lies between a node and a descendant with its symbol.
static bool recurse(const struct parsed_input *entry, size_t index, struct random *random,
                    struct derivation *out)
{
    const struct tree_node *outer = &entry->tree.nodes[index];
    const struct tree_node *inner = tree_recursion(&entry->tree, index);
    if (!inner)
        return false;
    uint32_t times = 2U << random_below(random, MAX_DOUBLINGS), end = inner->at + inner->size;
    bool ok = true;
    for (uint32_t i = 0; ok && i < times; i++)
        ok = append(out, entry->data + outer->at, inner->at - outer->at);
    ok = ok && append(out, entry->data + inner->at, inner->size);
    for (uint32_t i = 0; ok && i < times; i++)
        ok = append(out, entry->data + end, outer->at + outer->size - end);
    return ok;
}

static bool derive(const struct grammar_mutator *self, size_t index, struct random *random,
                   struct derivation *out)
{
    uint32_t symbol = self->entry.tree.nodes[index].symbol;
    switch (random_below(random, 16)) {
    case 0:
        return recurse(&self->entry, index, random, out);
    case 1 ... 2:
        return splice(&self->entry, symbol, random, out);
    case 3 ... 7:
        return splice(&self->donor, symbol, random, out);
    default:
        return regenerate(self->grammar, symbol, random, out);
    }
}

// False if the mutant would be too short, too long or the same.
static bool replace(struct mutant *mutant, uint32_t at, uint32_t size,
                    const struct derivation *text)
{
    uint32_t new_size = mutant->size - size + text->size;
    if (new_size < mutant->min_size || new_size > mutant->max_size ||
        (size == text->size && memcmp(mutant->data + at, text->data, size) == 0))
        return false;
    memmove(mutant->data + at + text->size, mutant->data + at + size, mutant->size - at - size);
    memcpy(mutant->data + at, text->data, text->size);
    mutant->size = new_size;
    return true;
}

// Most nodes are single characters, so half of the draws take the larger of two.
static size_t draw_node(const struct tree *tree, struct random *random)
{
    size_t one = random_below(random, (uint32_t)tree->count);
    size_t other = random_below(random, (uint32_t)tree->count);
    return random_one_in(random, 2) && tree->nodes[other].size > tree->nodes[one].size ? other
                                                                                       : one;
}

// Replacements go from back to front, so none moves a later one.
static uint32_t replace_nodes(struct grammar_mutator *self, struct mutant *mutant)
{
    uint32_t depth = 1 + random_below(mutant->random, MAX_DEPTH), done = 0, intact = mutant->size;
    for (int i = 0; i < MAX_TRIES && done < depth; i++) {
        size_t index = draw_node(&self->entry.tree, mutant->random);
        const struct tree_node *node = &self->entry.tree.nodes[index];
        struct derivation text = {self->text, 0, MAX_TEXT};
        if ((!done || node->at + node->size < intact) &&
            derive(self, index, mutant->random, &text) &&
            replace(mutant, node->at, node->size, &text)) {
            intact = node->at;
            done++;
        }
    }
    return done;
}

static void replace_all(struct grammar_mutator *self, struct mutant *mutant)
{
    for (int i = 0; i < MAX_TRIES; i++) {
        struct derivation text = {self->text, 0, MAX_TEXT};
        if (regenerate(self->grammar, self->grammar->start, mutant->random, &text) &&
            replace(mutant, 0, mutant->size, &text))
            return;
    }
}

static void mutate(struct mutator *mutator, struct mutant *mutant, struct origin *origin)
{
    struct grammar_mutator *self = (struct grammar_mutator *)mutator;
    bool is_fresh = !self->entry.tree.count || random_one_in(mutant->random, FRESH_ONE_IN);
    uint32_t replaced = is_fresh ? 0 : replace_nodes(self, mutant);
    if (!replaced)
        replace_all(self, mutant);
    origin->repeats = MAX(replaced, 1);
}

struct mutator *grammar_mutator(const struct grammar *grammar)
{
    struct grammar_mutator *self = allocate(1, sizeof *self);
    self->mutator = (struct mutator){
        .part.data_type = &parsed_type, .mutate = mutate, .begin_batch = begin_batch};
    self->grammar = grammar;
    return &self->mutator;
}
