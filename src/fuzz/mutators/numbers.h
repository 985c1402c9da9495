// Mutates the numbers of a field map, each at its own width and in its own byte order.
#pragma once

#include "fuzz/mutant.h"

// Changes one field of the mutant's map. If that is a length, a count or an offset, this breaks
// just that relation. False if it has drawn none that can be changed.
bool mutate_number(struct mutant *mutant);
