// The branches that runs reach but never pass one way, with the most unreached code behind them.
#pragma once

#include "coverage/edge_table.h"
#include "model/cfg/excerpt.h"
#include "report/coverage_map.h"

enum {
    BLOCKERS_MAX = 50, // more than anyone works through before the next campaign
};

enum blocker_kind {
    BLOCKER_NEVER_TAKEN,
    BLOCKER_ALWAYS_TAKEN,
    BLOCKER_CASE, // of a switch
};

struct blocker {
    struct module_coverage *module_coverage;
    uint32_t block, beyond; // the one that branches, and the one that it never went to
    enum blocker_kind kind;
    uint32_t entry; // BLOCKER_CASE: the first in the jump table that leads there

    uint64_t instructions; // behind it and no earlier blocker
    uint32_t functions;    // that start among those
    struct clues clues;    // from the nearest of them

    uint32_t inputs;  // at least this many get there; 0 if that happens only during start-up
    uint32_t example; // one of them, in the rerun
};

struct blocker_list {
    struct blocker items[BLOCKERS_MAX]; // the most code first
    size_t count;
    size_t one_way; // all conditional branches that went one way only
};

// Claims the code behind the blockers in the coverage map.
void blockers_find(struct blocker_list *blockers, struct coverage_map *coverage_map,
                   const struct edge_table *edges, const struct rerun *rerun);
