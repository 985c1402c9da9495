#include "fuzz/slow_entries.h"

#include <stdlib.h>

#include "base/memory.h"
#include "fuzz/evaluator.h"

enum {
    TURN_RUNS = 96,     // that a stage may take without a discovery: enough to solve a comparison
    BUDGET_PERCENT = 5, // of the rest of the campaign
    // Once the rest has found nothing for the latter half of its time, and at least this long, it
    // shares its time equally with entries that have not been through their stages twice.
    LULL_MICROS = 250000,
    EARLY_PASSES = 2,
};

struct slow_entry {
    struct entry *entry;
    uint64_t spent;
    uint32_t stages_run;
};

void slow_entries_add(struct slow_entries *slow, struct entry *entry)
{
    RESERVE(slow->items, slow->capacity, slow->count + 1);
    slow->items[slow->count++] = (struct slow_entry){.entry = entry};
}

void slow_entries_close(struct slow_entries *slow)
{
    free(slow->items);
}

static uint64_t turn_effort(const struct entry *entry)
{
    return TURN_RUNS * (entry->run_us ? entry->run_us : entry->cost / BRANCHES_PER_MICRO);
}

// An entry with only new hit counts is worth far less than one with new edges.
static uint64_t debt(const struct slow_entry *item)
{
    return (item->spent + turn_effort(item->entry)) * (item->entry->new_edges ? 1 : 8);
}

static struct slow_entry *choose(struct slow_entries *slow, uint32_t context)
{
    struct slow_entry *best = NULL;
    for (struct slow_entry *item = slow->items; item < slow->items + slow->count; item++)
        if (item->entry->context == context && (!best || debt(item) < debt(best)))
            best = item;
    return best;
}

static bool is_affordable(const struct slow_entries *slow, const struct slow_entry *item,
                          const struct round *round)
{
    const struct host *host = round->evaluator->host;
    uint64_t effort = runner_effort(round->runner), lull = effort - slow->discovered_at;
    bool is_early = item->entry->new_edges &&
                    item->stages_run < EARLY_PASSES * (host->stage_count - host->basic_stages);
    if (is_early && lull > LULL_MICROS && lull > effort / 2 && slow->spent < lull)
        return true;
    return slow->spent + turn_effort(item->entry) <= effort * BUDGET_PERCENT / 100;
}

// Trimming and byte analysis would take all the runs that the entry is ever likely to get.
static bool run_next_stage(struct slow_entry *item, struct round *round, struct error *error)
{
    const struct host *host = round->evaluator->host;
    size_t index = item->stages_run++ % (host->stage_count - host->basic_stages);
    struct stage *stage = host->stages[host->basic_stages + index];
    round->runner->stats.stage = stage->name;
    round_set_deadline(round);
    return stage->run(stage, round, error);
}

bool slow_entries_fuzz(struct slow_entries *slow, struct round round, struct error *error)
{
    struct runner *runner = round.runner;
    if (!slow->count)
        return true;
    if (slow->discoveries != round.corpus->discoveries) {
        slow->discoveries = round.corpus->discoveries;
        slow->discovered_at = runner_effort(runner);
    }
    struct slow_entry *item = choose(slow, runner->context);
    if (!item || !is_affordable(slow, item, &round))
        return true;

    round.entry = item->entry;
    round.energy = BASE_ENERGY;
    round.patience = TURN_RUNS;
    runner->stats.current_entry = item->entry->id;
    runner->round_timeout_ms = pace_entry_timeout_ms(round.options, item->entry->run_us);
    runner_begin_slow_turn(runner);
    bool ok = run_next_stage(item, &round, error) &&
              heap_check_catch_up(&round.evaluator->heap_check, runner, error);
    uint64_t cost = runner_end_slow_turn(runner);
    runner->round_timeout_ms = 0;

    item->spent += cost;
    slow->spent += cost;
    slow->discoveries = round.corpus->discoveries;
    corpus_finish_round(round.corpus, item->entry);
    return ok;
}
