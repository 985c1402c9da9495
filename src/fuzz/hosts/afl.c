#include "fuzz/hosts/recipe.h"

static void compose(struct host *host, const struct fuzzer_options *options)
{
    host->scheduler = afl_scheduler();
    host->mutator = stacking_mutator(1, 7);
    if (options->deterministic != DETERMINISTIC_OFF)
        host_add_stage(host, afl_walk(options));
    host_add_havoc_stages(host);
}

const struct recipe afl_host = {.name = "afl", .compose = compose};
