// Whether two back ends find the same edges, as often, on the same inputs.
#pragma once

#include "coverage/edge_table.h"
#include "exec/executor.h"

// The two tables must number the modules alike.
struct edge_source {
    struct executor *executor;
    const struct edge_table *edges;
};

// How much two back ends agreed on.
struct agreement {
    size_t inputs;
    uint64_t branches;
};

// Compares a sample of the inputs, less those on which `reference` does not exit or disagrees with
// itself. False, with the reason, unless some are left and `candidate` agrees on all of them.
bool trace_check(struct edge_source reference, struct edge_source candidate, struct request request,
                 const struct input *inputs, size_t count, struct agreement *agreement,
                 struct error *why_not);
