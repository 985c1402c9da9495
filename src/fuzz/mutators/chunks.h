// Mutates whole chunks, records and spans of a field map, with every relation kept true.
#pragma once

#include "fuzz/mutant.h"

// Applies one operator, and puts the mutant's focus on what is new. False, with nothing changed,
// if the one that it has drawn does not fit.
bool mutate_chunks(struct mutant *mutant);
