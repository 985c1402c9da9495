// GreyOne's taint-guided mutation.
#pragma once

#include "fuzz/greyone/taint.h"

// Adds a mutant of `base` to the batch, with changes to bytes on which one untouched branch
// depends. `base` has the entry's size, and the taint has some weight. Adds nothing if protection
// rejects every change.
void draft_guided(struct round *round, const struct taint *taint, const uint8_t *base);
