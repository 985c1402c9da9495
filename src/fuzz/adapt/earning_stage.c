#include "base/memory.h"
#include "fuzz/adapt/adapt.h"
#include "fuzz/purse.h"

struct earning_stage {
    struct stage stage;
    struct stage *inner;
    struct purse purse;
};

static bool earn(struct stage *self, struct round *round, struct error *error)
{
    struct earning_stage *earner = (struct earning_stage *)self;
    if (!purse_has_credit(&earner->purse, round))
        return true;
    struct mark mark = mark_now(round);
    bool ok = earner->inner->run(earner->inner, round, error);
    purse_settle(&earner->purse, round, mark);
    return ok;
}

static void close_stage(struct part *self)
{
    part_free(&((struct earning_stage *)self)->inner->part);
}

struct stage *earning_stage(struct stage *inner, uint32_t percent)
{
    struct earning_stage *earner = allocate(1, sizeof *earner);
    *earner =
        (struct earning_stage){{{.close = close_stage}, inner->name, earn}, inner, {percent, 0}};
    return &earner->stage;
}
