// The parts of the default host that learn during a campaign where its effort is best spent.
#pragma once

#include "fuzz/host.h"

// Picks entries by their rarest edges, and by the unexplored code behind those.
struct scheduler *frontier_scheduler(void);

// Havoc and splice in one, with the lexicon's tokens. Purses are measured against it.
struct lexicon;
struct stage *adaptive_stage(const struct lexicon *lexicon);

// Takes over a stage, and runs it from a purse with this share of the campaign's effort.
struct stage *earning_stage(struct stage *inner, uint32_t percent);
