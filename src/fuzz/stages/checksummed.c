#include "fuzz/stages/gate.h"
#include "fuzz/stages/stages.h"

static bool begin(struct gate *self, const struct round *round)
{
    (void)self;
    round->batch->keeps_checksums = true;
    return true;
}

static void end(struct gate *self, const struct round *round)
{
    (void)self;
    round->batch->keeps_checksums = false;
}

struct stage *checksummed_stage(struct stage *inner)
{
    struct gate *gate = (struct gate *)gate_stage(inner, begin, sizeof *gate);
    gate->after = end;
    return &gate->stage;
}
