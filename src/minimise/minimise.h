// What a minimised input can keep, besides a crash. Each function sets the test and runs `shrink`.
#pragma once

#include "triage/shrink.h"

// A run that reaches the time-out.
bool minimise_hang(struct shrink *shrink, struct executor *executor, struct request request,
                   struct error *error);

// The same exit status and edges, and unless `edges_only` the same classes of hit counts.
bool minimise_path(struct shrink *shrink, struct executor *executor, struct request request,
                   bool edges_only, struct error *error);
