// Earley's parser, with a byte of lookahead, and Aycock and Horspool's rule for nullable symbols.
// An item keeps the first way in which it was reached, which settles any ambiguity.
#include "grammar/parse.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"

#define NONE UINT32_MAX

enum {
    MAX_STEPS = 1 << 19, // for the whole input, and as many for its fragments: some milliseconds
    MAX_PARSED_SIZE = 64 << 10,
};

struct item {
    uint32_t dot;      // the next element
    uint32_t origin;   // where its rule began
    uint32_t previous; // the item before the dot's last move; or NONE
    uint32_t child;    // the complete item that it moved over; NONE for a byte or an empty symbol
};

struct parser {
    const struct grammar *grammar;
    struct input input;
    uint32_t position;
    struct item *items;
    size_t count, capacity;
    uint32_t *sets;      // by position: its first item
    uint64_t *predicted; // by symbol: the latest set in which it was
    uint64_t set_number;
    struct map seen;
    int64_t steps_left;
};

// A complete item, and the position of its set.
struct match {
    uint32_t item, end;
};

static struct element next_element(const struct parser *parser, uint32_t item)
{
    return parser->grammar->elements[parser->items[item].dot];
}

static void append(struct parser *parser, struct item item)
{
    RESERVE(parser->items, parser->capacity, parser->count + 1);
    parser->items[parser->count++] = item;
    parser->steps_left--;
}

static void move_over_symbol(struct parser *parser, uint32_t index, uint32_t child)
{
    struct item item = {parser->items[index].dot + 1, parser->items[index].origin, index, child};
    uint64_t key = (uint64_t)item.dot << 32 | item.origin;
    if (map_get(&parser->seen, key, parser->position) != MAP_ABSENT)
        return;
    map_put(&parser->seen, key, parser->position, 0);
    append(parser, item);
}

static void predict(struct parser *parser, uint32_t index)
{
    if (parser->position == parser->input.size || parser->predicted[index] == parser->set_number)
        return;
    parser->predicted[index] = parser->set_number;
    const struct symbol *symbol = &parser->grammar->symbols[index];
    uint8_t byte = parser->input.data[parser->position];
    parser->steps_left--;
    if (!byte_set_has(&symbol->first, byte))
        return;
    for (size_t i = 0; i < symbol->rule_count; i++)
        if (byte_set_has(&symbol->rules[i].first, byte))
            append(parser, (struct item){symbol->rules[i].start, parser->position, NONE, NONE});
}

static void complete(struct parser *parser, uint32_t index)
{
    uint32_t origin = parser->items[index].origin;
    uint32_t awaited = FIRST_SYMBOL + next_element(parser, index).owner;
    if (origin == parser->position)
        return;
    for (uint32_t i = parser->sets[origin]; i < parser->sets[origin + 1]; i++, parser->steps_left--)
        if (next_element(parser, i).value == awaited)
            move_over_symbol(parser, i, index);
}

static void process(struct parser *parser, uint32_t index)
{
    uint32_t value = next_element(parser, index).value;
    if (value == END_OF_RULE) {
        complete(parser, index);
    } else if (value >= FIRST_SYMBOL) {
        predict(parser, value - FIRST_SYMBOL);
        if (parser->grammar->symbols[value - FIRST_SYMBOL].is_nullable)
            move_over_symbol(parser, index, NONE);
    }
}

// Begins the next set, and says whether it has any items.
static bool scan(struct parser *parser)
{
    uint32_t first = parser->sets[parser->position], end = (uint32_t)parser->count;
    uint8_t byte = parser->input.data[parser->position];
    parser->sets[++parser->position] = end;
    parser->set_number++;
    for (uint32_t i = first; i < end; i++)
        if (next_element(parser, i).value == byte)
            append(parser,
                   (struct item){parser->items[i].dot + 1, parser->items[i].origin, i, NONE});
    return parser->count > end;
}

static void restart(struct parser *parser, uint32_t at, uint32_t symbol)
{
    map_close(&parser->seen);
    parser->seen = (struct map){0};
    parser->count = parser->sets[at] = 0;
    parser->position = at;
    parser->set_number++;
    for (uint32_t i = 0; i < parser->grammar->symbol_count; i++)
        if (symbol == NONE || symbol == i)
            predict(parser, i);
}

// The longest text from `at` that the symbol derives, or any symbol if it is NONE.
static struct match longest_match(struct parser *parser, uint32_t at, uint32_t symbol)
{
    struct match match = {NONE, at};
    restart(parser, at, symbol);
    do {
        for (uint32_t i = parser->sets[parser->position];
             i < parser->count && parser->steps_left > 0; i++) {
            struct element next = next_element(parser, i);
            if (next.value == END_OF_RULE && parser->items[i].origin == at &&
                (symbol == NONE || next.owner == symbol))
                match = (struct match){i, parser->position};
            process(parser, i);
        }
    } while (parser->steps_left > 0 && parser->position < parser->input.size && scan(parser));
    return match;
}

static void add_node(struct tree *tree, uint32_t symbol, size_t depth, uint32_t at, uint32_t end)
{
    RESERVE(tree->nodes, tree->capacity, tree->count + 1);
    tree->nodes[tree->count++] = (struct tree_node){symbol, (uint32_t)depth, at, end - at};
}

// Walks back through the items. `path` has one for each open node, since a tree may be very deep.
static void add_tree(struct tree *tree, const struct parser *parser, struct match match)
{
    uint32_t *path = allocate(parser->count, sizeof *path), end = match.end;
    add_node(tree, next_element(parser, match.item).owner, 0, parser->items[match.item].origin,
             end);
    path[0] = match.item;
    for (size_t depth = 1; depth > 0;) {
        struct item item = parser->items[path[depth - 1]];
        if (item.previous == NONE) {
            depth--;
            continue;
        }
        path[depth - 1] = item.previous;
        uint32_t value = next_element(parser, item.previous).value;
        if (value < FIRST_SYMBOL) {
            end--;
        } else if (item.child == NONE) {
            add_node(tree, value - FIRST_SYMBOL, depth, end, end);
        } else {
            add_node(tree, value - FIRST_SYMBOL, depth, parser->items[item.child].origin, end);
            path[depth++] = item.child;
        }
    }
    free(path);
}

static void add_fragments(struct tree *tree, struct parser *parser)
{
    parser->steps_left = MAX_STEPS;
    for (uint32_t at = 0; at < parser->input.size && parser->steps_left > 0;) {
        struct match match = longest_match(parser, at, NONE);
        if (match.end > at)
            add_tree(tree, parser, match);
        at = MAX(match.end, at + 1);
    }
}

struct tree tree_parse(const struct grammar *grammar, struct input input)
{
    uint32_t size = MIN(input.size, MAX_PARSED_SIZE);
    struct parser parser = {
        .grammar = grammar,
        .input = {input.data, size},
        .sets = allocate(size + 1, sizeof *parser.sets),
        .predicted = allocate(grammar->symbol_count, sizeof *parser.predicted),
        .steps_left = MAX_STEPS,
    };
    struct match match = longest_match(&parser, 0, grammar->start);
    struct tree tree = {.is_whole = match.item != NONE && match.end == input.size};
    if (tree.is_whole)
        add_tree(&tree, &parser, match);
    else
        add_fragments(&tree, &parser);
    free(parser.items);
    free(parser.sets);
    free(parser.predicted);
    map_close(&parser.seen);
    return tree;
}

void tree_close(struct tree *tree)
{
    free(tree->nodes);
    *tree = (struct tree){0};
}

size_t tree_skip(const struct tree *tree, size_t index)
{
    size_t end = index + 1;
    while (end < tree->count && tree->nodes[end].depth > tree->nodes[index].depth)
        end++;
    return end;
}

const struct tree_node *tree_recursion(const struct tree *tree, size_t index)
{
    const struct tree_node *outer = &tree->nodes[index], *end = tree->nodes + tree->count;
    for (const struct tree_node *inner = outer + 1; inner < end && inner->depth > outer->depth;
         inner++)
        if (inner->symbol == outer->symbol && inner->size < outer->size)
            return inner;
    return NULL;
}
