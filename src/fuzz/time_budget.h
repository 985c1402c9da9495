// A budget that grows with success. It holds a grant and a share of the campaign's effort, and each
// discovery, a find with a new edge, earns back what one has lately cost havoc. So work that pays
// as well as havoc keeps going, and work that finds nothing gets its share and no more.
#pragma once

#include "fuzz/round.h"

// Set `percent`, and zero the rest.
struct time_budget {
    uint32_t percent;
    double spent; // effort, less earnings
};

// Where the campaign stood when some work began.
struct mark {
    uint64_t effort;
    uint32_t discoveries;
};

struct mark mark_now(const struct round *round);

// The effort and the discoveries since the mark.
struct yield yield_since(const struct round *round, struct mark mark);

// Whether so much effort has passed since the mark without a discovery. One moves the mark up.
bool has_run_dry(const struct round *round, struct mark *latest, double effort);

bool time_budget_has_credit(const struct time_budget *time_budget, const struct round *round);

// Pays for the work since the mark.
void time_budget_settle(struct time_budget *time_budget, const struct round *round,
                        struct mark mark);
