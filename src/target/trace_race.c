#include "target/trace_race.h"

#include <math.h>
#include <sys/param.h>

enum {
    // The fastest counts, which leaves out cold caches and other programs' turns.
    MOST_ROUNDS = 8,
    // No third or later round starts after this.
    PATIENCE_US = 500000,
};

struct sample {
    struct request request;
    uint64_t (*clock)(void);
    struct input inputs[BATCH_MAX_INPUTS];
    size_t count;
};

static bool choose_inputs(struct sample *sample, struct executor *reference,
                          const struct input *inputs, size_t count, struct error *why_not)
{
    struct run runs[BATCH_MAX_INPUTS];
    if (count && !executor_run(reference, sample->request, inputs, count, runs, why_not))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (runs[i].had_threads)
            return fail(why_not, "the target has threads, which only translate can put in order");
        if (runs[i].had_children)
            return fail(why_not, "the target starts processes, whose crashes only translate sees");
        if (runs[i].outcome == OUTCOME_EXIT)
            sample->inputs[sample->count++] = inputs[i];
    }
    return sample->count || fail(why_not, "no input runs to its end, so there is nothing to time");
}

// Lowers `*best_us` if this round is faster.
static bool time_round(const struct sample *sample, struct executor *executor, double *best_us,
                       struct error *why_not)
{
    struct run runs[BATCH_MAX_INPUTS];
    uint64_t start = sample->clock();
    if (!executor_run(executor, sample->request, sample->inputs, sample->count, runs, why_not))
        return false;
    double each_us = (double)(sample->clock() - start) / (double)sample->count;
    *best_us = MIN(*best_us, each_us);
    for (size_t i = 0; i < sample->count; i++)
        if (runs[i].outcome == OUTCOME_LOST)
            return fail(why_not, "a run was lost: %s",
                        runs[i].why_lost ? runs[i].why_lost : "interrupted");
    return true;
}

bool trace_race(struct executor *reference, struct executor *candidate, struct request request,
                uint64_t (*clock)(void), const struct input *inputs, size_t count,
                struct race *race, struct error *why_not)
{
    struct sample sample = {.request = request, .clock = clock};
    sample.request.raw_exits = sample.request.no_retries = true;
    if (!choose_inputs(&sample, reference, inputs, MIN(count, BATCH_MAX_INPUTS), why_not))
        return false;

    *race = (struct race){INFINITY, INFINITY};
    uint64_t deadline = clock() + PATIENCE_US;
    for (int round = 0; round < 2 || (round < MOST_ROUNDS && clock() < deadline); round++)
        if (!time_round(&sample, reference, &race->reference_us, why_not) ||
            !time_round(&sample, candidate, &race->candidate_us, why_not))
            return false;
    return true;
}
