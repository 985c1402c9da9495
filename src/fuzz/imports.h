// Takes in what other fuzzers have found.
#pragma once

#include "fuzz/evaluator.h"

// Runs and judges all that the campaign's source has to offer, if it is time to ask. This may run
// the executor, which ends the life of its edge sets.
bool imports_take(struct evaluator *evaluator, struct error *error);
