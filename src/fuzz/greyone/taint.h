// GreyOne's fuzzing-driven taint inference: a comparison depends on a byte if changing that byte
// alone changes an operand. Only branches that have never gone both ways are of interest.
#pragma once

#include "base/map.h"
#include "fuzz/i2s/field.h"
#include "fuzz/operand_matcher.h"
#include "fuzz/round.h"

enum {
    TAINT_WINDOW = 256, // bytes that one round looks at; a longer entry takes several rounds
    MAX_BRANCHES = 256, // of one entry; beyond it, a random sample
};

struct branch {
    bool depends_on[TAINT_WINDOW];
    uint32_t weight;      // the sum of those bytes' weights
    struct fields copies; // of an operand, which the input holds as it is
};

struct taint {
    struct byte_range window;
    struct operand_matcher matcher; // each branch's comparison, in the turn that came closest
    struct branch branches[MAX_BRANCHES];
    uint32_t byte_weights[TAINT_WINDOW]; // the branches that depend on each
    uint32_t total_weight;               // of the branches
};

// Picks the branches from the entry's log, which must outlive the taint. `met` is kept up to date
// with the sites at which some entry had equal operands.
struct taint *taint_open(struct operand_log log, struct map *met, struct byte_range window,
                         struct random *random);
void taint_close(struct taint *taint);

// Probes each byte of the window, and weighs bytes and branches.
bool taint_infer(struct taint *taint, struct round *round, struct error *error);
