// What --trace auto makes of Intel PT, once there are inputs to try it on.
#pragma once

#include "target/target.h"

// Puts PT in the translator's place if it is the better, and leaves the reason in `why_chosen`.
// Whatever goes wrong with it only keeps the translator.
void trace_choice_make(struct target *target, const struct input *inputs, size_t count);
