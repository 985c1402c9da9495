// The figures of several instances as those of one campaign.
#pragma once

#include "fuzz/fuzzer.h"

// Adds an instance to a total that starts out zeroed. Work and faults are summed. Instances share
// their corpus and find the same bugs, so of those figures, and of the times, the largest is taken.
void totals_add(struct fuzzer_stats *total, const struct fuzzer_stats *instance);
