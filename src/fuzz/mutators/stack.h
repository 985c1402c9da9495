// Applies a stack of havoc operators that are drawn by lot.
#pragma once

#include "fuzz/fuzzer.h"
#include "fuzz/mutant.h"

enum {
    MAX_OPERATORS = 32, // the bits in an origin's `operators`
    MAX_TICKETS = 1024, // resolves a thousandth of the draws
};

// A zeroed struct has no tickets.
struct lottery {
    uint8_t tickets[MAX_TICKETS]; // indices of havoc_operators
    uint32_t count;
    uint64_t uses[MAX_OPERATORS]; // how often each has been applied
};

void lottery_add(struct lottery *lottery, size_t index, uint32_t tickets);

// Adds by their weights the operators that have all of some traits and none of others.
void lottery_add_family(struct lottery *lottery, unsigned with, unsigned without);

// Applies at least one operator and at most `depth`, and notes them in the origin.
void stack_operators(struct lottery *lottery, uint32_t depth, struct mutant *mutant,
                     struct origin *origin);
