#include "fuzz/stages/gate.h"

#include "base/memory.h"

static bool pass(struct stage *self, struct round *round, struct error *error)
{
    struct gate *gate = (struct gate *)self;
    if (!gate->is_open(gate, round))
        return true;
    bool ok = gate->inner->run(gate->inner, round, error);
    if (gate->after)
        gate->after(gate, round);
    return ok;
}

struct stage *gate_stage(struct stage *inner,
                         bool (*is_open)(struct gate *self, const struct round *round), size_t size)
{
    struct gate *gate = allocate(1, size);
    *gate = (struct gate){{{.inner = &inner->part}, inner->name, pass}, inner, is_open, NULL};
    return &gate->stage;
}
