// What some work has lately cost and given.
#pragma once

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
