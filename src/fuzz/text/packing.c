#include "fuzz/text/packing.h"

#include <string.h>
#include <sys/param.h>

static uint32_t start_of(const struct pack *pack, uint32_t index)
{
    return index ? pack->ends[index - 1] + 1 : 0;
}

bool pack_add(struct pack *pack, struct input mutant, uint32_t max_size)
{
    uint32_t at = start_of(pack, pack->count);
    if (at + mutant.size > MIN(max_size, MAX_PACKED_BYTES))
        return false;
    if (at)
        pack->data[at - 1] = '\n';
    memcpy(pack->data + at, mutant.data, mutant.size);
    pack->ends[pack->count++] = at + mutant.size;
    return pack->count < PACKED_MUTANTS;
}

static void draft(const struct pack *pack, uint32_t first, uint32_t end, struct round *round)
{
    uint32_t at = start_of(pack, first), size = first < end ? pack->ends[end - 1] - at : 0;
    round_offer(round, (struct input){pack->data + at, size}, pack->origin);
}

void pack_draft(const struct pack *pack, struct round *round)
{
    draft(pack, 0, pack->count, round);
}

static bool exits_with_new_edge(const struct round *round, const struct run *run)
{
    return run->outcome == OUTCOME_EXIT && novelty_has_edge(&round->corpus->coverage, run->edges);
}

// Leaves the evaluator nothing to queue a run for, unless it has failed.
static void pass_over(struct run *run)
{
    if (run->outcome != OUTCOME_EXIT)
        return;
    run->edges.count = 0;
    run->has_new_case = false;
}

static bool unpack(const struct pack *pack, struct round *round, struct error *error)
{
    for (uint32_t i = 0; i < pack->count; i++)
        draft(pack, i, i + 1, round);
    if (!round_flush_for_news(round, error))
        return false;
    pack_draft(pack, round);
    if (!round_execute_for_news(round, error))
        return false;
    struct run *run = round->batch->runs;
    if (!exits_with_new_edge(round, run))
        pass_over(run);
    return round_evaluate(round, error);
}

bool packs_evaluate(const struct pack *packs, struct round *round, struct error *error)
{
    struct batch *batch = round->batch;
    size_t count = batch->count;
    bool has_news[BATCH_MAX_INPUTS];
    for (size_t i = 0; i < count; i++) {
        has_news[i] = exits_with_new_edge(round, &batch->runs[i]);
        if (has_news[i] || !batch->runs[i].has_new_case)
            pass_over(&batch->runs[i]);
    }
    bool ok = round_evaluate(round, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = !has_news[i] || unpack(&packs[i], round, error);
    return ok;
}
