// A dictionary that makes itself, of the constants in the target's files and of captured operands.
#pragma once

#include "fuzz/i2s/goals.h"
#include "fuzz/round.h"

struct autodict *autodict_open(void);
void autodict_close(struct autodict *autodict);

// Reads the modules that have shown an edge since the last call.
void autodict_read(struct autodict *autodict, const struct round *round);

// Notes the value that a comparison expects.
void autodict_learn(struct autodict *autodict, const struct goal *goal, struct random *random);

// The tokens for one mutant: some of the auto-dictionary's, or else the user's, which may be NULL.
const struct dictionary *autodict_draw(const struct autodict *autodict,
                                       const struct dictionary *users, struct random *random);
