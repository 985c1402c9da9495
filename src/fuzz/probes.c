#include "fuzz/probes.h"

#include <stdlib.h>

#include "base/memory.h"
#include "fuzz/messages.h"
#include "truzz/fitness.h"

enum {
    MAX_HANGING_FIELD = 8 // bytes; halving a longer interval would cost too many time-outs
};

void probes_open(struct probes *probes, struct input seed, struct edge_set edges,
                 const struct analysis_options *options)
{
    *probes =
        (struct probes){.seed = seed, .seed_edges = edges.count, .is_session = options->is_session};
    if (!truzz_dichotomy_open(&probes->dichotomy, seed.size, options->threshold,
                              options->min_interval))
        out_of_memory();
    for (uint32_t i = 0; i < edges.count; i++) {
        RESERVE(probes->in_seed, probes->capacity, (size_t)edges.hits[i].id + 1);
        probes->in_seed[edges.hits[i].id] = true;
    }
}

void probes_close(struct probes *probes)
{
    truzz_dichotomy_close(&probes->dichotomy);
    free(probes->in_seed);
}

bool probes_fill(struct probes *probes, struct batch *batch, struct origin origin)
{
    struct truzz_interval interval;
    while (!batch_is_full(batch) && truzz_dichotomy_next(&probes->dichotomy, &interval)) {
        uint8_t *data = batch_draft(batch, probes->seed);
        for (size_t i = 0; i < interval.size; i++)
            data[interval.start + i] ^= 0xff;
        if (probes->is_session && !restore_separators(data, probes->seed, (uint32_t)interval.start,
                                                      (uint32_t)interval.size)) {
            truzz_dichotomy_report(&probes->dichotomy, interval, 0);
            continue;
        }
        probes->out[batch->count] = interval;
        origin.position = (uint32_t)interval.start;
        batch_add(batch, probes->seed.size, origin);
    }
    return batch->count > 0;
}

static bool is_too_slow(const struct probes *probes, size_t inverted, const struct run *run)
{
    if (run->outcome == OUTCOME_HANG)
        return probes->too_slow && inverted <= MAX_HANGING_FIELD;
    return probes->too_slow && run->branches >= probes->too_slow;
}

static float fitness_of(const struct probes *probes, size_t inverted, const struct run *run)
{
    if (is_too_slow(probes, inverted, run))
        return 1;
    // Without the whole path there is no evidence of a check, so the bytes stay unprotected.
    if (run->outcome == OUTCOME_HANG || run->outcome == OUTCOME_LOST)
        return 0;
    size_t shared = 0;
    for (uint32_t i = 0; i < run->edges.count; i++) {
        uint32_t id = run->edges.hits[i].id;
        shared += id < probes->capacity && probes->in_seed[id];
    }
    return truzz_fitness(probes->seed_edges, run->edges.count, shared);
}

void probes_digest(struct probes *probes, const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        truzz_dichotomy_report(&probes->dichotomy, probes->out[i],
                               fitness_of(probes, probes->out[i].size, &batch->runs[i]));
}
