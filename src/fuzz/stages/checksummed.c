#include "base/memory.h"
#include "fuzz/round.h"
#include "fuzz/stages/stages.h"

struct checksummed {
    struct stage stage;
    struct stage *inner;
};

static bool run(struct stage *self, struct round *round, struct error *error)
{
    struct stage *inner = ((struct checksummed *)self)->inner;
    round->keeps_checksums = true;
    bool ok = inner->run(inner, round, error);
    round->keeps_checksums = false;
    return ok;
}

struct stage *checksummed_stage(struct stage *inner)
{
    struct checksummed *self = allocate(1, sizeof *self);
    *self = (struct checksummed){{{.inner = &inner->part}, inner->name, run}, inner};
    return &self->stage;
}
