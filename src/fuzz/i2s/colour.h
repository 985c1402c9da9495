// Finds the fields of an entry's goals by giving parts of it other values, or colours.
//
// RedQueen colours as much as it can without changing the path, which takes a run or two for each
// byte that the path depends on. Here a probe has only to reach the comparison. If it does, the
// operands show whether the field is in the coloured range and where; if not, the range is halved,
// for the sake of those goals alone.
#pragma once

#include "fuzz/i2s/goals.h"
#include "fuzz/round.h"

// Gives every goal the fields that were found for it, or else the best guesses.
bool colour_entry(struct round *round, struct goals *goals, struct error *error);
