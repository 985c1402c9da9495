// Intel PT with the translator behind it. The translator repeats each run that PT loses, and takes
// over for good if PT loses many, or fails.
//
// The two take their snapshots at different points. Edge sets are always those after the
// translator's, so a run looks the same whichever made it.
#pragma once

#include "exec/back_end.h"

// Takes over both executors, which must each have run a batch. When the translator takes over, it
// says so and sets `*back_end`.
struct executor *fallback_open(struct executor *hardware, struct executor *translator,
                               const struct back_end **back_end, const struct log *log);
