// Code that counts down, and leaves the cache at zero. What is counted depends on the guest's code
// alone, and not on the order of its translation, so the count repeats in any cache.
#pragma once

#include "translate/instrumenter.h"

// Counts the instruction in the 32 bits at gs:[counter].
void ticks_emit(struct cursor *at, uint32_t counter, uint32_t exit);
// Adds a GS_TICKS to each loop.
void ticks_instrument(struct cursor *at);
