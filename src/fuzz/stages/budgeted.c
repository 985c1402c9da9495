#include "fuzz/stages/gate.h"
#include "fuzz/stages/stages.h"
#include "fuzz/time_budget.h"

struct budgeted {
    struct gate gate;
    struct time_budget time_budget;
    struct mark opened;
};

static bool is_open(struct gate *self, const struct round *round)
{
    struct budgeted *budgeted = (struct budgeted *)self;
    budgeted->opened = mark_now(round);
    return time_budget_has_credit(&budgeted->time_budget, round);
}

static void settle(struct gate *self, const struct round *round)
{
    struct budgeted *budgeted = (struct budgeted *)self;
    time_budget_settle(&budgeted->time_budget, round, budgeted->opened);
}

struct stage *budgeted_stage(struct stage *inner, uint32_t percent)
{
    struct budgeted *budgeted = (struct budgeted *)gate_stage(inner, is_open, sizeof *budgeted);
    budgeted->gate.after = settle;
    budgeted->time_budget.percent = percent;
    return &budgeted->gate.stage;
}
