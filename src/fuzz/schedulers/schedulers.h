// The schedulers, one source file each.
#pragma once

#include "fuzz/host.h"

// AFL's walk through the queue, which prefers favoured entries, and its performance score.
struct scheduler *afl_scheduler(void);

// AFLFast's: it favours, picks first and fuzzes hardest the entries whose paths are rarely run.
struct scheduler *power_scheduler(enum schedule schedule);

// Picks entries by their rarest edges, and by the unexplored code behind those.
struct scheduler *frontier_scheduler(void);

// Steers towards changed code, and takes over `inner` for its other choices.
struct scheduler *directed_scheduler(struct scheduler *inner, struct places *changes);
