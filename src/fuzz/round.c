#include "fuzz/round.h"

#include <sys/param.h>

#include "fields/checksum.h"
#include "fuzz/entry_fields.h"
#include "fuzz/imports.h"
#include "fuzz/lengths.h"
#include "fuzz/messages.h"
#include "truzz/protection.h"

enum {
    MAX_TIMEOUTS = 3, // in a round; at 20 ms each, they already cost as much as the rest of it
    // Runs, under every host. Copying a large entry takes as long as hundreds of runs of a small
    // one, so the mean run is no measure for it. These are enough to solve a few comparisons.
    LARGE_PATIENCE = 256,
};

// Mutants may grow to twice the largest seed, or to this. The limit doubles with each queue cycle
// that finds nothing, so long inputs are tried once short ones have run dry.
enum {
    MIN_SIZE_LIMIT = 1024, // bytes
    MAX_DOUBLINGS = 16,    // enough to reach INPUT_MAX_SIZE
};

void round_update_checksums(struct round *round)
{
    struct batch *batch = round->batch;
    const struct field_map *map = round->keeps_checksums ? entry_fields(round->entry) : NULL;
    if (!map || !field_map_has(map, FIELD_CHECKSUM))
        return;
    for (size_t i = 0; i < batch->count; i++) {
        const struct field_map *own = batch->origins[i].fields;
        if (own || batch->inputs[i].size == round->entry->size)
            checksums_update(own ? own : map,
                             batch->arena + (batch->inputs[i].data - batch->arena));
    }
}

static bool execute(struct round *round, const struct novelty *known, struct error *error)
{
    struct batch *batch = round->batch;
    if (batch->count == 0)
        return true;
    round_update_checksums(round);
    const struct input *inputs = round_encode(round, batch->inputs, batch->count);
    if (!runner_run_for_news(round->runner, known, inputs, batch->count, batch->runs, error))
        return false;
    for (size_t i = 0; i < batch->count; i++) {
        round->timeouts += batch->runs[i].outcome == OUTCOME_HANG;
        round->branches += batch->runs[i].branches;
    }
    return true;
}

bool round_execute(struct round *round, struct error *error)
{
    return execute(round, NULL, error);
}

bool round_execute_for_news(struct round *round, struct error *error)
{
    return execute(round, &round->corpus->coverage, error);
}

bool round_evaluate(struct round *round, struct error *error)
{
    struct batch *batch = round->batch;
    uint32_t discoveries = round->corpus->discoveries;
    const struct input *inputs = round->encoder ? round->encoder->latest : batch->inputs;
    bool ok =
        evaluate_runs(round->evaluator, inputs, batch->origins, batch->runs, batch->count, error);
    if ((round->deadline || round->last_run) && round->corpus->discoveries > discoveries)
        round_set_deadline(round);
    batch->count = 0;
    return ok && imports_take(round->evaluator, error);
}

bool round_flush(struct round *round, struct error *error)
{
    return round_execute(round, error) && round_evaluate(round, error);
}

bool round_flush_for_news(struct round *round, struct error *error)
{
    return round_execute_for_news(round, error) && round_evaluate(round, error);
}

bool round_run_entry(struct round *round, struct run *run, struct error *error)
{
    struct input input = entry_input(round->entry);
    if (!runner_run(round->runner, round_encode(round, &input, 1), 1, run, error))
        return false;
    round->timeouts += run->outcome == OUTCOME_HANG;
    return true;
}

void round_set_deadline(struct round *round)
{
    const struct runner *runner = round->runner;
    uint32_t patience = round->patience;
    round_lift_deadline(round);
    if (round->entry && is_large(round->entry->size))
        round->last_run =
            runner->runs + (patience ? MIN(patience, LARGE_PATIENCE) : LARGE_PATIENCE);
    else if (patience)
        round->deadline = runner_effort(runner) + (uint64_t)(patience * runner_mean_effort(runner));
}

void round_lift_deadline(struct round *round)
{
    round->deadline = round->last_run = 0;
}

struct other_work round_begin_other_work(const struct round *round)
{
    return (struct other_work){runner_effort(round->runner),
                               round->corpus->coverage.edges - round->runner->unearned_edges};
}

void round_end_other_work(struct round *round, struct other_work work)
{
    round->runner->unearned_edges = round->corpus->coverage.edges - work.own_edges;
    round->began += runner_effort(round->runner) - work.began;
}

bool round_is_stalled(const struct round *round)
{
    return round->timeouts >= MAX_TIMEOUTS;
}

bool round_is_over(const struct round *round)
{
    return round_is_stalled(round) || runner_is_done(round->runner) ||
           (round->last_run && round->runner->runs > round->last_run) ||
           (round->deadline && runner_effort(round->runner) > round->deadline);
}

bool round_has_sessions(const struct round *round)
{
    return round->runner->setup.takes_sessions;
}

struct origin round_origin(const struct round *round)
{
    return (struct origin){
        .parent = round->entry->id, .partner = NO_ENTRY, .stage = round->runner->stats.stage};
}

bool round_accepts(struct round *round, uint32_t at, uint32_t count)
{
    if (round_has_sessions(round) && touches_separator(entry_input(round->entry), at, count))
        return false;
    const uint8_t *protection = round->entry->protection;
    return !protection ||
           truzz_accepts(protection + at, count, (uint8_t)random_below(round->random, 256));
}

uint32_t round_max_length(const struct round *round)
{
    return longest_mutant(round->options, round->corpus);
}

bool round_allows_size(const struct round *round, uint32_t size)
{
    return size >= round->options->min_length && size <= round_max_length(round);
}

bool round_offer(struct round *round, struct input input, struct origin origin)
{
    if (!round_allows_size(round, input.size))
        return false;
    batch_add_copy(round->batch, input, origin);
    return true;
}

uint32_t round_size_limit(const struct round *round)
{
    uint64_t limit = MAX(2 * round->corpus->largest_seed, MIN_SIZE_LIMIT);
    limit <<= MIN(round->runner->stats.cycles_without_finds, MAX_DOUBLINGS);
    return (uint32_t)MIN(limit, round_max_length(round));
}

uint32_t round_size_limit_for(const struct round *round, uint32_t size)
{
    uint32_t limit = round_size_limit(round);
    return MIN(MAX(limit, size), size + DRAFT_GROWTH);
}

uint64_t budget_left(const struct budget *budget, const struct round *round)
{
    uint64_t allowed = budget->grant + round->runner->stats.execs * budget->percent / 100;
    return allowed > budget->spent ? allowed - budget->spent : 0;
}

const struct entry *round_any_entry(struct round *round)
{
    return round->corpus->entries[random_below(round->random, (uint32_t)round->corpus->count)];
}
