// Which blocks of a graph have run, as inferred from edges, and how much code lies beyond them.
//
// Edges tell only of conditional and indirect branches. Whatever must follow from them is added:
// the blocks that are run into, jumped to, called and returned to.
#pragma once

#include "model/cfg/cfg.h"

enum reach_mark {
    REACH_RAN = 1 << 0,
    REACH_TAKEN = 1 << 1,   // its last instruction has branched
    REACH_FELL = 1 << 2,    // its last instruction has declined to
    REACH_CLAIMED = 1 << 3, // it has not run, but counts as behind an earlier block only
    REACH_SEEN = 1 << 4,    // during a walk
};

struct reach {
    const struct cfg *cfg;
    uint8_t *marks; // for each block
    uint32_t *walk; // the blocks that the last reach_behind found, nearest first
    uint32_t walk_count;
};

// The graph must outlive it.
void reach_open(struct reach *reach, const struct cfg *cfg);
void reach_close(struct reach *reach);

// An edge is both of these, perhaps in two modules; `to` is then 0 for the one that it leaves.
// Edges may come in any order and more than once.
void reach_leave(struct reach *reach, uint64_t from, uint64_t to);
void reach_arrive(struct reach *reach, uint64_t to);

// Adds what follows from the edges so far. `started` says that the module is the program itself.
void reach_settle(struct reach *reach, bool started);

static inline bool reach_ran(const struct reach *reach, uint32_t block)
{
    return block != NO_BLOCK && (reach->marks[block] & REACH_RAN);
}

// The instructions that `block` leads to, its own included, by blocks that have neither run nor
// been claimed. Looks at `limit` blocks at most. Calls through pointers are not followed.
uint64_t reach_behind(struct reach *reach, uint32_t block, uint32_t limit);

// Keeps the blocks that the last reach_behind found out of all later ones.
void reach_claim(struct reach *reach);
