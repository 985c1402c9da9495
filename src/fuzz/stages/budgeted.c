#include "fuzz/stages/adapt.h"
#include "fuzz/stages/gate.h"
#include "fuzz/time_budget.h"

struct earner {
    struct gate gate;
    struct purse purse;
    struct mark opened;
};

static bool is_open(struct gate *self, const struct round *round)
{
    struct earner *earner = (struct earner *)self;
    earner->opened = mark_now(round);
    return purse_has_credit(&earner->purse, round);
}

static void settle(struct gate *self, const struct round *round)
{
    struct earner *earner = (struct earner *)self;
    purse_settle(&earner->purse, round, earner->opened);
}

struct stage *earning_stage(struct stage *inner, uint32_t percent)
{
    struct earner *earner = (struct earner *)gate_stage(inner, is_open, sizeof *earner);
    earner->gate.after = settle;
    earner->purse.percent = percent;
    return &earner->gate.stage;
}
