// Chooses among a few ways to do something, the more often the better each has lately paid for the
// effort that it took.
#pragma once

#include <stddef.h>

#include "base/random.h"
#include "fuzz/yield.h"

enum {
    MAX_ARMS = 8
};

// A zeroed struct knows nothing.
struct bandit {
    struct yield arms[MAX_ARMS];
};

// Chooses among the first `count` arms, which `priors` weigh for as long as they pay alike. Gives 0
// if there are none.
size_t bandit_choose(const struct bandit *bandit, const uint8_t *priors, size_t count,
                     struct random *random);

// Notes what a use of the arm cost and gave. Earlier results fade over `memory`, an effort too.
void bandit_learn(struct bandit *bandit, size_t arm, struct yield result, double memory);
