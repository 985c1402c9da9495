// The three things that a minimised input can keep. Each function sets the test and runs `shrink`.
#pragma once

#include "minimise/shrink.h"
#include "triage/replayer.h"

// The same kind of bug, with the same cause.
bool minimise_crash(struct shrink *shrink, struct replayer *replayer,
                    const struct diagnosis *diagnosis, struct error *error);

// A run that reaches the executor's time-out.
bool minimise_hang(struct shrink *shrink, struct executor *executor, struct error *error);

// The same exit status and edges, and unless `edges_only` the same classes of hit counts.
bool minimise_path(struct shrink *shrink, struct executor *executor, bool edges_only,
                   struct error *error);
