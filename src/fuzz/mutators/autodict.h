// A dictionary that makes itself, of the constants in the target's files and of captured operands.
#pragma once

#include "fuzz/i2s/goals.h"
#include "model/modules.h"

struct lexicon *lexicon_open(void);
void lexicon_close(struct lexicon *lexicon);

// Reads the traced modules that it has not read yet.
void lexicon_read(struct lexicon *lexicon, const struct module_list *modules,
                  struct random *random);

// Notes the value that a comparison expects.
void lexicon_learn(struct lexicon *lexicon, const struct goal *goal, struct random *random);

// The tokens for one mutant: some of the lexicon's, or else the user's, which may be NULL.
const struct dictionary *lexicon_draw(const struct lexicon *lexicon, const struct dictionary *users,
                                      struct random *random);
