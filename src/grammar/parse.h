// Parses an input into a derivation tree, in bounded time.
#pragma once

#include "base/input.h"
#include "grammar/grammar.h"

// A symbol, and the bytes of the input that it derives.
struct tree_node {
    uint32_t symbol, depth;
    uint32_t at, size;
};

// A node is followed by its descendants, the last child first. Zeroed, it is empty.
struct tree {
    struct tree_node *nodes;
    size_t count, capacity;
    bool is_whole; // otherwise it is a forest, of the fragments that some symbol derives
};

struct tree tree_parse(const struct grammar *grammar, struct input input);
void tree_close(struct tree *tree);

// The index after the node's last descendant.
size_t tree_skip(const struct tree *tree, size_t index);
// The first descendant with the same symbol and fewer bytes; or NULL.
const struct tree_node *tree_recursion(const struct tree *tree, size_t index);
