#include "fuzz/neuzz/neuzz.h"
#include "fuzz/hosts/hosts.h"

static void compose(struct host *host, const struct fuzzer_options *options)
{
    host_add_basics(host, options, analysis_stage);
    host->scheduler = draw_scheduler();
    struct mutator *mutator = stacking_mutator(1, 7);
    struct stage *gradients = gradient_stage(NEUZZ_UNITS, NEUZZ_EPOCHS);
    host_add_stage(host, gradients);
    if (options->deterministic != DETERMINISTIC_OFF)
        host_add_stage(host, warm_up_stage(afl_walk(options), gradients));
    host_add_stage(host, warm_up_stage(havoc_stage(mutator), gradients));
    host_add_stage(host, warm_up_stage(splice_stage(mutator), gradients));
}

const struct recipe neuzz_host = {.name = "neuzz", .compose = compose};
