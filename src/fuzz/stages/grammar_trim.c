// Nautilus's minimisation: a subtree gives way to a lowest one, or to a descendant with its symbol.
// A tree's order goes from back to front, so a change moves no node that is still to come.
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "fuzz/stages/stages.h"
#include "fuzz/stages/trim.h"
#include "fuzz/time_budget.h"
#include "grammar/generate.h"
#include "grammar/parse.h"

enum {
    TRIM_PERCENT = 5,
    MIN_GAIN = 2,     // bytes, that are worth a run
    MAX_LOWEST = 256, // bytes
    MAX_PASSES = 4,
};

struct grammar_trim {
    struct stage stage;
    struct stage *fallback;
    const struct grammar *grammar;
    struct time_budget time_budget;
};

static bool try_text(struct round *round, const struct tree_node *node, struct input text,
                     bool *is_kept, struct error *error)
{
    if (text.size + MIN_GAIN > node->size)
        return true;
    const struct entry *entry = round->entry;
    uint32_t end = node->at + node->size, size = entry->size - node->size + text.size;
    uint8_t *data = duplicate(entry->data, entry->size);
    memcpy(data + node->at, text.data, text.size);
    memcpy(data + node->at + text.size, entry->data + end, entry->size - end);
    bool ok = trim_try(round, (struct input){data, size}, is_kept, error);
    free(data);
    return ok;
}

static bool shrink_node(const struct grammar *grammar, struct round *round, const struct tree *tree,
                        size_t index, bool *is_kept, struct error *error)
{
    const struct tree_node *node = &tree->nodes[index];
    uint8_t bytes[MAX_LOWEST];
    struct derivation lowest = {bytes, 0, MIN(node->size, MAX_LOWEST)};
    if (grammar_generate(grammar, node->symbol, 0, round->random, &lowest) &&
        !try_text(round, node, (struct input){bytes, lowest.size}, is_kept, error))
        return false;
    const struct tree_node *inner = *is_kept ? NULL : tree_recursion(tree, index);
    return !inner ||
           try_text(round, node, (struct input){round->entry->data + inner->at, inner->size},
                    is_kept, error);
}

static bool shrink_tree(const struct grammar *grammar, struct round *round, const struct tree *tree,
                        struct error *error)
{
    for (size_t i = 0; i < tree->count && !round_is_over(round);) {
        bool is_kept = false;
        if (!shrink_node(grammar, round, tree, i, &is_kept, error))
            return false;
        i = is_kept ? tree_skip(tree, i) : i + 1;
    }
    return true;
}

static bool minimise(struct grammar_trim *self, struct round *round, struct tree *tree,
                     struct error *error)
{
    const struct entry *entry = round->entry;
    uint32_t old_size = entry->size;
    for (int pass = 0;
         pass < MAX_PASSES && tree->is_whole && time_budget_has_credit(&self->time_budget, round);
         pass++) {
        struct mark mark = mark_now(round);
        uint32_t size = entry->size;
        if (!shrink_tree(self->grammar, round, tree, error))
            return false;
        time_budget_settle(&self->time_budget, round, mark);
        if (entry->size == size)
            break;
        tree_close(tree);
        *tree = tree_parse(self->grammar, entry_input(entry));
    }
    return entry->size == old_size || trim_announce(round, error);
}

static bool trim(struct stage *stage, struct round *round, struct error *error)
{
    struct grammar_trim *self = (struct grammar_trim *)stage;
    if (!trim_is_due(round->entry))
        return true;
    struct tree tree = tree_parse(self->grammar, entry_input(round->entry));
    bool ok = tree.is_whole ? minimise(self, round, &tree, error)
                            : self->fallback->run(self->fallback, round, error);
    tree_close(&tree);
    return ok;
}

struct stage *grammar_trim_stage(const struct grammar *grammar, struct stage *fallback)
{
    struct grammar_trim *self = allocate(1, sizeof *self);
    *self = (struct grammar_trim){
        {{.inner = &fallback->part}, "trim", trim}, fallback, grammar, {.percent = TRIM_PERCENT}};
    return &self->stage;
}
