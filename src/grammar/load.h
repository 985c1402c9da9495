// Reads a grammar in the JSON of AFL++'s Grammar-Mutator, or in that of Nautilus.
#pragma once

#include "grammar/grammar.h"

// Both fill an empty grammar, which must be closed even after a failure.
bool grammar_read(struct grammar *grammar, const char *text, size_t size, struct error *error);
// `name` is that of a built-in grammar, or else a path.
bool grammar_load(struct grammar *grammar, const char *name, struct error *error);
