// The operators that change which messages a session has, and their order.
#pragma once

#include "fuzz/mutant.h"

// They do not keep a mutant's protection in step.
extern const struct havoc_operator sequence_operators[];
extern const size_t sequence_operator_count;

// Applies one that is drawn by weight. False, with nothing changed, if that does not fit.
bool sequence_mutate(struct mutant *mutant);
