// The default host's use of constants and operands.
#pragma once

#include "fuzz/host.h"
#include "fuzz/mutators/autodict.h"

// Input-to-state replacement. It takes over the lexicon, and teaches it what the target compares
// its input with.
struct stage *solve_stage(struct lexicon *lexicon);

// Havoc on an entry that seems to hold a checksum, which is mended in each mutant.
struct stage *seal_stage(void);
