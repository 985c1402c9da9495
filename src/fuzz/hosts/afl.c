#include "fuzz/hosts/hosts.h"

static void compose(struct host *host, const struct fuzzer_options *options)
{
    host_add_basics(host, options, analysis_stage);
    host->scheduler = afl_scheduler();
    if (options->deterministic != DETERMINISTIC_OFF)
        host_add_stage(host, afl_walk(options));
    host_add_havoc_stages(host, stacking_mutator(1, 7));
}

const struct recipe afl_host = {.name = "afl", .compose = compose};
