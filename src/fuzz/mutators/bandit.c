#include "fuzz/mutators/bandit.h"

// Rewards that an arm is taken to have had at the average rate, so that one lucky draw proves
// little.
static const double doubt = 3;
// The weight of an arm that has never paid, where an average one has 1. Fortunes change.
static const double least_weight = 0.05;

// The cube gives most draws to an arm that pays twice as well as the others.
static double weigh(struct yield arm, struct yield all)
{
    double expected = all.effort > 0 ? all.reward * arm.effort / all.effort : 0;
    double ratio = (arm.reward + doubt) / (expected + doubt);
    return least_weight + ratio * ratio * ratio;
}

size_t bandit_choose(const struct bandit *bandit, const uint8_t *priors, size_t count,
                     struct random *random)
{
    struct yield all = {0};
    for (size_t i = 0; i < count; i++)
        yield_add(&all, bandit->arms[i]);
    size_t chosen = 0;
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        double weight = priors[i] * weigh(bandit->arms[i], all);
        total += weight;
        if (random_fraction(random) * total < weight)
            chosen = i;
    }
    return chosen;
}

void bandit_learn(struct bandit *bandit, size_t arm, struct yield result, double memory)
{
    for (size_t i = 0; i < MAX_ARMS; i++)
        yield_fade(&bandit->arms[i], result.effort, memory);
    yield_add(&bandit->arms[arm], result);
}
