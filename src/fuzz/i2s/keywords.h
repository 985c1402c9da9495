// For a keyword that a function of the target's own is given: the edits that put it in place of a
// word of the input. Such a function may find its token in a struct, or look the keyword up in a
// table, so that no operand shows which word is meant.
#pragma once

#include "fuzz/i2s/goals.h"

enum {
    MAX_WORD_EDITS = 32
};

// Returns their number, which is 0 for a goal of another kind.
uint32_t keyword_edits(const struct goal *goal, struct input input, struct random *random,
                       struct edit edits[MAX_WORD_EDITS]);
