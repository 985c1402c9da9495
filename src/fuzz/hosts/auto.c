#include "fuzz/feedbacks/cases.h"
#include "fuzz/hosts/hosts.h"
#include "fuzz/i2s/i2s.h"
#include "fuzz/layers/layer_stage.h"
#include "fuzz/text/text.h"

enum {
    // The scheduler's choices find more than the seed rank's.
    ROUNDS_PER_RANKED = 4,
    // Stages count their work in runs, and one entry may be a hundred times as slow as the rest.
    PATIENCE_RUNS = 2048,
    // What these stages get of the campaign's effort while they find nothing.
    SWEEP_PERCENT = 1,
    WALK_PERCENT = 1,
    CHECKSUM_PERCENT = 2,
    LAYER_PERCENT = 10,
    // Operators in a mutant whose checksum is fixed up. More would mostly break something else.
    CHECKSUM_DEPTH = 2,
};

static void compose(struct host *host, const struct fuzzer_options *options)
{
    if (options->byte_analysis)
        host_add_stage(host, fields_stage());
    host_add_basics(host, options, thrifty_analysis_stage);
    host_add_feedback(host, case_feedback());
    struct autodict *autodict = autodict_open();
    host->autodict = autodict;
    host->scheduler = frontier_scheduler();
    if (options->changes)
        host->scheduler = directed_scheduler(host->scheduler, options->changes);
    host->rounds_per_ranked = ROUNDS_PER_RANKED;
    host->patience = PATIENCE_RUNS;
    host_add_stage(host, checksummed_stage(solve_stage(autodict)));
    if (options->guesses_grammar)
        host_add_stage(host, guessed_grammar_stage());
    if (options->deterministic != DETERMINISTIC_OFF)
        host_add_stage(host, budgeted_stage(checksummed_stage(sweep_stage()), SWEEP_PERCENT));
    if (options->deterministic == DETERMINISTIC_BUDGETED)
        host_add_stage(host, budgeted_stage(checksummed_stage(afl_walk(options)), WALK_PERCENT));
    if (options->deterministic == DETERMINISTIC_FULL)
        host_add_stage(host, checksummed_stage(afl_walk(options)));
    host_add_stage(host, budgeted_stage(layer_stage(autodict), LAYER_PERCENT));
    host_add_stage(host, text_stage(autodict));
    host_add_stage(host, open_ended_stage(adaptive_mutator(autodict)));
    host_add_stage(
        host, budgeted_stage(checksum_stage(shallow_mutator(CHECKSUM_DEPTH)), CHECKSUM_PERCENT));
}

const struct recipe auto_host = {
    .name = "auto", .takes = TAKES_CHANGES, .wants_cases = true, .compose = compose};
