// The default host's use of constants and operands.
#pragma once

#include "fuzz/host.h"
#include "fuzz/i2s/autodict.h"

// Input-to-state replacement. It takes over the auto-dictionary, and teaches it what the target
// compares its input with.
struct stage *solve_stage(struct autodict *autodict);

// Takes over a mutator, for entries that seem to hold a checksum, which is fixed up in each mutant.
struct stage *checksum_stage(struct mutator *mutator);
