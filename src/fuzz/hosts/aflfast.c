#include <sys/param.h>

#include "fuzz/hosts/hosts.h"
#include "fuzz/schedulers/afl.h"
#include "fuzz/stages/gate.h"

enum {
    WALK_ENERGY_PER_DEPTH = 30 // the authors' price of the deterministic stages
};

// The deterministic stages cost the same whatever the energy, so they wait until there is enough.
static bool can_afford_walk(struct gate *self, const struct round *round)
{
    (void)self;
    return round->energy >= MIN(round->entry->depth * WALK_ENERGY_PER_DEPTH, MAX_ENERGY);
}

static void compose(struct host *host, const struct fuzzer_options *options)
{
    host_add_basics(host, options, analysis_stage);
    host->scheduler = power_scheduler(options->schedule);
    if (options->deterministic != DETERMINISTIC_OFF)
        host_add_stage(host, gate_stage(afl_walk(options), can_afford_walk, sizeof(struct gate)));
    host_add_havoc_stages(host, stacking_mutator(1, 7));
}

const struct recipe aflfast_host = {.name = "aflfast", .takes = TAKES_SCHEDULE, .compose = compose};
