#include "cli/campaign_options.h"

#include <stdlib.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/environment.h"
#include "fuzz/hosts/hosts.h"

static uint64_t draw_random_seed(void)
{
    uint32_t seed; // short enough to type again
    return getrandom(&seed, sizeof seed, GRND_NONBLOCK) == sizeof seed ? seed : clock_micros();
}

// Without --host, the options that only one host has choose it.
static void choose_host(const struct options *options, struct fuzzer_options *chosen)
{
    if (options->schedule.given)
        chosen->schedule = (enum schedule)(SCHEDULE_FAST + options->schedule.value);
    chosen->pacemaker_given = options->pacemaker_minutes.given;
    chosen->pacemaker_minutes = (uint32_t)options->pacemaker_minutes.value;
    chosen->valid_exits = options->valid_exits;
    chosen->error_sites_path = options->error_sites;
    chosen->changes_path = options->changes;
    chosen->domains =
        options->domains | (options->valid_exits.given || options->error_sites ? DOMAIN_VALID : 0U);
    chosen->host = options->host ? host_named(options->host) : host_implied_by(chosen);
}

static struct fuzzer_options choose_strategy(const struct options *options)
{
    struct fuzzer_options chosen = fuzzer_defaults();
    choose_host(options, &chosen);
    chosen.random_seed =
        options->random_seed.given ? options->random_seed.value : draw_random_seed();
    chosen.random_seed_given = options->random_seed.given;
    chosen.max_execs = options->executions.value;
    chosen.max_seconds = options->seconds.value;
    chosen.stop_at_crash = options->stop_on_crash || environment_flag("AFL_BENCH_UNTIL_CRASH");
    chosen.timeout_ms = options->timeout.ms;
    chosen.timeout_is_ceiling = options->timeout.is_ceiling;
    if (options->min_length.given)
        chosen.min_length = (uint32_t)options->min_length.value;
    if (options->input_place)
        chosen.max_length = ARGUMENT_MAX_SIZE;
    if (options->max_length.given)
        chosen.max_length = (uint32_t)options->max_length.value;
    if (options->deterministic != TOGGLE_DEFAULT)
        chosen.deterministic =
            options->deterministic == TOGGLE_ON ? DETERMINISTIC_FULL : DETERMINISTIC_OFF;
    if (options->heap_check.given)
        chosen.heap_check = (enum heap_check_mode)options->heap_check.value;
    chosen.byte_analysis = !options->no_byte_analysis;
    chosen.seed_rank = !options->no_seed_rank;
    chosen.analysis = options_analysis(options);
    return chosen;
}

struct campaign_config options_campaign(const struct options *options)
{
    return (struct campaign_config){
        .target = options_target(options),
        .fuzzer = choose_strategy(options),
        .keeps_host = options->host,
        .seeds = options->input,
        .output = options->output,
        .baseline = options->baseline,
        .must_resume = options->must_resume,
        .dictionaries = options->dictionaries.items,
        .grammar = options->grammar,
        .mutator_libraries = getenv("AFL_CUSTOM_MUTATOR_LIBRARY"),
        .custom_mutators_only = environment_flag("AFL_CUSTOM_MUTATOR_ONLY"),
        .instance = options->instance,
        .foreign = options->foreign.items,
        .cluster = options->cluster,
        .invocation = options->invocation,
    };
}
