// Comparisons that show what they expect piece by piece: loops, and long strings. One more match
// makes no new edge, and seldom a new bucket. So the next piece is solved at once, on the guess
// that it follows in the input.
#pragma once

#include "fuzz/i2s/goals.h"

// Does nothing for other goals. `scratch` has room for any mutant of the entry.
bool follow_chain(struct round *round, const struct goal *goal, uint8_t *scratch,
                  struct error *error);
