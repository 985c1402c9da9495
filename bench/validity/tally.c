#include "tally.h"

#include "base/memory.h"

bool is_valid(struct places *error_sites, const struct run *run)
{
    return run->outcome == OUTCOME_EXIT && !places_visited(error_sites, run->edges);
}

void tally_reset(struct tally *tally, const struct novelty *corpus)
{
    for (struct counts *counts = tally->counts; counts < tally->counts + RULE_COUNT; counts++) {
        novelty_close(&counts->coverage);
        *counts = (struct counts){.coverage = *corpus};
        counts->coverage.buckets = duplicate(corpus->buckets, corpus->capacity);
    }
}

void tally_close(struct tally *tally)
{
    for (enum rule rule = 0; rule < RULE_COUNT; rule++)
        novelty_close(&tally->counts[rule].coverage);
    batch_close(&tally->waiting);
}

static void count(struct share *share, bool valid)
{
    share->all++;
    share->valid += valid;
}

// Rules often agree on a mutant, which then runs once for all of them.
bool tally_add(struct tally *tally, enum rule rule, struct input mutant, struct error *error)
{
    if (inputs_are_equal(mutant, tally->entry)) {
        count(&tally->counts[rule].unchanged, tally->entry_is_valid);
        return true;
    }
    struct batch *batch = &tally->waiting;
    for (size_t i = 0; i < batch->count; i++) {
        if (!(tally->rules[i] >> rule & 1) && inputs_are_equal(batch->inputs[i], mutant)) {
            tally->rules[i] |= 1U << rule;
            return true;
        }
    }
    tally->rules[batch->count] = 1U << rule;
    batch_draft(batch, mutant);
    batch_add(batch, mutant.size, (struct origin){0});
    return !batch_is_full(batch) || tally_flush(tally, error);
}

static void count_run(struct counts *counts, const struct run *run, bool valid, bool entry_is_valid)
{
    count(&counts->changed, valid);
    if (entry_is_valid)
        count(&counts->of_valid, valid);
    if (run->outcome == OUTCOME_EXIT)
        novelty_merge(&counts->coverage, run->edges);
}

bool tally_flush(struct tally *tally, struct error *error)
{
    struct batch *batch = &tally->waiting;
    if (batch->count && !runner_run(tally->runner, batch->inputs, batch->count, batch->runs, error))
        return false;
    for (size_t i = 0; i < batch->count; i++) {
        bool valid = is_valid(tally->error_sites, &batch->runs[i]);
        for (enum rule rule = 0; rule < RULE_COUNT; rule++)
            if (tally->rules[i] >> rule & 1)
                count_run(&tally->counts[rule], &batch->runs[i], valid, tally->entry_is_valid);
    }
    batch->count = 0;
    return true;
}
