// The parts of the default host that learn during a campaign where its effort is best spent.
#pragma once

#include "fuzz/host.h"

// Picks entries by their rarest edges, and by the unexplored code behind those.
struct scheduler *frontier_scheduler(void);

// Havoc and splice in one, with the auto-dictionary's tokens. Time budgets are measured against it.
struct autodict;
struct stage *adaptive_stage(const struct autodict *autodict);

// Takes over a stage, and runs it from a time budget with this share of the campaign's effort.
struct stage *budgeted_stage(struct stage *inner, uint32_t percent);
