// What some work has lately cost and given.
#pragma once

#include <stdint.h>

struct yield {
    double effort; // as runner_effort counts it
    double reward;
};

// Lets `effort` pass. What lies `memory` back, an effort too, counts about a third.
static inline void yield_fade(struct yield *yield, double effort, double memory)
{
    double kept = effort > 0 ? memory / (memory + effort) : 1;
    yield->effort *= kept;
    yield->reward *= kept;
}

// How many times as well the first has paid. One reward is added to each, so that luck proves
// little.
static inline double yield_ratio(struct yield one, struct yield other)
{
    return (one.reward + 1) * (other.effort + 1) / ((other.reward + 1) * (one.effort + 1));
}

static inline void yield_add(struct yield *yield, struct yield more)
{
    yield->effort += more.effort;
    yield->reward += more.reward;
}

// Adds a round's result, when the campaign has taken `effort`. A stage's yield falls so fast that
// only the last tenth of that tells the price of a discovery.
static inline void yield_add_recent(struct yield *yield, struct yield result, uint64_t effort)
{
    yield_fade(yield, result.effort, (double)effort / 10);
    yield_add(yield, result);
}
