// Reads a grammar in the JSON of AFL++'s Grammar-Mutator, or in that of Nautilus.
#pragma once

#include "grammar/grammar.h"

enum {
    BUILT_IN_GRAMMARS = 4
};

// From the smallest to the largest.
extern const struct built_in_grammar {
    const char *name, *text;
} built_in_grammars[BUILT_IN_GRAMMARS];

// Both fill an empty grammar, which must be closed even after a failure.
bool grammar_read(struct grammar *grammar, const char *text, size_t size, struct error *error);
// `name` is that of a built-in grammar, or else a path.
bool grammar_load(struct grammar *grammar, const char *name, struct error *error);
