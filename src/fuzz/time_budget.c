#include "fuzz/time_budget.h"

#include <sys/param.h>

enum {
    GRANT_MICROS = 250000,
    // Of the campaign's effort. Early riches must not pay for hours of work that finds nothing.
    MAX_SAVINGS_PERCENT = 10,
};

struct mark mark_now(const struct round *round)
{
    return (struct mark){runner_effort(round->runner), round->corpus->discoveries};
}

struct yield yield_since(const struct round *round, struct mark mark)
{
    struct mark now = mark_now(round);
    return (struct yield){(double)(now.effort - mark.effort), now.discoveries - mark.discoveries};
}

bool has_run_dry(const struct round *round, struct mark *latest, double effort)
{
    struct yield since = yield_since(round, *latest);
    if (since.reward > 0)
        *latest = mark_now(round);
    return since.reward == 0 && since.effort >= effort;
}

static double share(const struct round *round, uint32_t percent)
{
    return (double)runner_effort(round->runner) * percent / 100;
}

bool time_budget_has_credit(const struct time_budget *time_budget, const struct round *round)
{
    return time_budget->spent < GRANT_MICROS + share(round, time_budget->percent);
}

void time_budget_settle(struct time_budget *time_budget, const struct round *round,
                        struct mark mark)
{
    struct yield work = yield_since(round, mark);
    struct yield havoc = round->evaluator->host->havoc_yield;
    double price = havoc.effort / (havoc.reward + 1);
    double least = share(round, time_budget->percent) - share(round, MAX_SAVINGS_PERCENT);
    time_budget->spent =
        MAX(time_budget->spent + work.effort - work.reward * price, MIN(least, time_budget->spent));
}
