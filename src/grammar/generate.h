// Derives text from a symbol at random.
#pragma once

#include "base/random.h"
#include "grammar/grammar.h"

struct derivation {
    uint8_t *data;
    uint32_t size, capacity;
};

// Appends the text of a tree that is at most `height` high, or else as low as the symbol allows.
// False if it does not fit.
bool grammar_generate(const struct grammar *grammar, uint32_t symbol, uint32_t height,
                      struct random *random, struct derivation *out);
