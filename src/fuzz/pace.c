#include "fuzz/pace.h"

#include <sys/param.h>

#include "base/clock.h"

enum {
    TIMING_RUNS = 4, // of each seed
    TIMEOUT_STEP_MS = 20,
    // Mutants may take this many times the branches of the costliest seed, and always a few
    // milliseconds' worth, because a seed may be one that the target rejects at once.
    BRANCH_LIMIT_FACTOR = 32,
    MIN_BRANCH_LIMIT = 2000000,
};

static uint32_t longest_timeout_ms(const struct fuzzer_options *options)
{
    return options->timeout_ms ? options->timeout_ms : PATIENT_TIMEOUT_MS;
}

bool pace_time(struct pace *pace, struct runner *runner, struct input seed, struct error *error)
{
    struct input inputs[TIMING_RUNS];
    struct run runs[TIMING_RUNS];
    for (size_t i = 0; i < TIMING_RUNS; i++)
        inputs[i] = seed;
    uint64_t before = clock_micros();
    if (!runner_run(runner, inputs, TIMING_RUNS, runs, error))
        return false;
    uint64_t each_us = (clock_micros() - before) / TIMING_RUNS;
    pace->seeds++;
    pace->total_us += each_us;
    pace->slowest_us = MAX(pace->slowest_us, each_us);
    pace->most_branches = MAX(pace->most_branches, runs[0].branches);

    // A campaign that must repeat keeps the dry run's long time-out, which no clock has shaped.
    const struct fuzzer_options *options = &runner->setup.options;
    bool fixed = options->timeout_ms && !options->timeout_is_ceiling;
    pace->timeout_ms = fuzzer_must_repeat(options) || fixed
                           ? longest_timeout_ms(options)
                           : pace_timeout_ms(pace, longest_timeout_ms(options));
    return true;
}

uint32_t calibrated_timeout_ms(uint64_t mean_us, uint64_t slowest_us, uint32_t ceiling_ms)
{
    // Scheduling jitter matters less, the slower the target.
    uint64_t factor = mean_us > 50000 ? 2 : mean_us > 10000 ? 3 : 5;
    uint64_t ms = MAX(mean_us * factor, slowest_us) / 1000;
    return (uint32_t)MIN((ms / TIMEOUT_STEP_MS + 1) * TIMEOUT_STEP_MS, ceiling_ms);
}

uint32_t pace_timeout_ms(const struct pace *pace, uint32_t ceiling_ms)
{
    return calibrated_timeout_ms(pace->total_us / MAX(pace->seeds, 1), pace->slowest_us,
                                 ceiling_ms);
}

uint64_t pace_max_branches(const struct pace *pace)
{
    return MAX(pace->most_branches * BRANCH_LIMIT_FACTOR, MIN_BRANCH_LIMIT);
}

uint32_t pace_entry_timeout_ms(const struct fuzzer_options *options, uint64_t run_us)
{
    return (uint32_t)MIN(run_us * ENTRY_TIMEOUT_FACTOR / 1000, longest_timeout_ms(options));
}
