// Applies a stack of havoc operators that are drawn at random.
#pragma once

#include "fuzz/fuzzer.h"
#include "fuzz/mutant.h"

enum {
    MAX_OPERATORS = 32, // the bits in an origin's `operators`
    MAX_SHARES = 1024,  // resolves a thousandth of the draws
};

// A zeroed struct is empty.
struct weighted_choice {
    uint8_t shares[MAX_SHARES]; // indices of havoc_operators
    uint32_t count;
    uint64_t uses[MAX_OPERATORS]; // how often each has been applied
};

void weighted_choice_add(struct weighted_choice *choice, size_t index, uint32_t shares);

// Adds by their weights the operators that have all of some traits and none of others.
void weighted_choice_add_family(struct weighted_choice *choice, unsigned with, unsigned without);

// Applies at least one operator and at most `depth`, and notes them in the origin. In a session
// they stay within one message, and a few operators on the sequence may come before them or
// instead.
void stack_operators(struct weighted_choice *choice, uint32_t depth, struct mutant *mutant,
                     struct origin *origin);
