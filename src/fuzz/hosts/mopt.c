#include "fuzz/hosts/hosts.h"

// The authors' figures.
enum {
    PILOT_RUNS = 50000, // for each swarm
    CORE_RUNS = 500000,
    DEFAULT_LULL_MINUTES = 1,
};

static void compose(struct host *host, const struct fuzzer_options *options)
{
    host_add_basics(host, options, analysis_stage);
    // As in AFL++, a power schedule can be added.
    host->scheduler = options->schedule == SCHEDULE_DEFAULT ? afl_scheduler()
                                                            : power_scheduler(options->schedule);
    uint32_t minutes = options->pacemaker_given ? options->pacemaker_minutes : DEFAULT_LULL_MINUTES;
    if (options->deterministic != DETERMINISTIC_OFF)
        host_add_stage(host, pacemaker_stage(afl_walk(options), minutes));
    host_add_havoc_stages(host, swarm_mutator(PILOT_RUNS, CORE_RUNS, options->random_seed));
}

const struct recipe mopt_host = {
    .name = "mopt", .takes = TAKES_PACEMAKER | TAKES_SCHEDULE, .compose = compose};
