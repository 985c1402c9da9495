#include "fuzz/hosts/recipe.h"
#include "fuzz/i2s/i2s.h"
#include "fuzz/stages/adapt.h"

enum {
    // The scheduler's choices find more than the seed rank's.
    ROUNDS_PER_RANKED = 4,
    // Stages count their work in runs, and one entry may be a hundred times as slow as the rest.
    PATIENCE_RUNS = 2048,
    // What these stages get of the campaign's effort while they find nothing.
    SWEEP_PERCENT = 1,
    WALK_PERCENT = 1,
    SEAL_PERCENT = 2,
};

static void compose(struct host *host, const struct campaign_options *options)
{
    struct lexicon *lexicon = lexicon_open();
    host->scheduler = frontier_scheduler();
    host->rounds_per_ranked = ROUNDS_PER_RANKED;
    host->patience = PATIENCE_RUNS;
    host_add_stage(host, solve_stage(lexicon));
    if (options->deterministic != DETERMINISTIC_OFF)
        host_add_stage(host, earning_stage(sweep_stage(), SWEEP_PERCENT));
    if (options->deterministic == DETERMINISTIC_BUDGETED)
        host_add_stage(host, earning_stage(afl_walk(options), WALK_PERCENT));
    if (options->deterministic == DETERMINISTIC_FULL)
        host_add_stage(host, afl_walk(options));
    host_add_stage(host, adaptive_stage(lexicon));
    host_add_stage(host, earning_stage(seal_stage(), SEAL_PERCENT));
}

const struct recipe auto_host = {
    .name = "auto", .analysis = thrifty_analysis_stage, .compose = compose};
