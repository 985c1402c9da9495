// GreyOne (Gan et al., USENIX Security 2020): AFL, led by inferred taint and by conformance.
#include "fuzz/greyone/taint_stage.h"
#include "fuzz/hosts/hosts.h"

// Taint inference takes the place of AFL's deterministic stages, unless -D asks for both.
static void compose(struct host *host, const struct fuzzer_options *options)
{
    host_add_basics(host, options, analysis_stage);
    struct conformance_queue *queue = conformance_queue_open(afl_scheduler());
    host->scheduler = conformance_scheduler(queue);
    host_add_stage(host, taint_stage(queue));
    if (options->deterministic == DETERMINISTIC_FULL)
        host_add_stage(host, afl_walk(options));
    host_add_havoc_stages(host, stacking_mutator(1, 7));
}

const struct recipe greyone_host = {.name = "greyone", .compose = compose};
