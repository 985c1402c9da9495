// Solves a comparison whose operand is no copy of the input, but is computed from a few of its
// bytes: a bit field, or a linear or monotonic function. The guide is the operands' distance.
#pragma once

#include "fuzz/i2s/goals.h"

// Whether the goal is such a comparison, as far as colourisation can tell.
bool is_worth_a_search(const struct goal *goal);

bool search_by_distance(struct round *round, const struct goal *goal, struct error *error);
