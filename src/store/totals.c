#include "store/totals.h"

#include <sys/param.h>

static void add_work(struct fuzzer_stats *total, const struct fuzzer_stats *one)
{
    total->execs += one->execs;
    total->crashing_runs += one->crashing_runs;
    total->timed_out_runs += one->timed_out_runs;
    total->lost_runs += one->lost_runs;
    total->corpus_found += one->corpus_found;
    total->crashes += one->crashes;
    total->unconfirmed_crashes += one->unconfirmed_crashes;
    total->heap_faults += one->heap_faults;
    total->heap_checks += one->heap_checks;
    total->heap_unchecked += one->heap_unchecked;
    total->hangs += one->hangs;
    total->entries_analysed += one->entries_analysed;
    total->bytes_analysed += one->bytes_analysed;
    total->bytes_protected += one->bytes_protected;
}

static void take_largest(struct fuzzer_stats *total, const struct fuzzer_stats *one)
{
    if (one->corpus_count > total->corpus_count) {
        total->corpus_count = one->corpus_count;
        total->corpus_favoured = one->corpus_favoured;
        total->pending_total = one->pending_total;
        total->pending_favoured = one->pending_favoured;
    }
    if (one->changed.blocks && one->changed.blocks_reached >= total->changed.blocks_reached)
        total->changed = one->changed;
    // Instances share their edges, so the one with the most knows whether any are still coming.
    if (one->edges_found >= total->edges_found)
        total->is_stalled =
            one->is_stalled || (total->is_stalled && one->edges_found == total->edges_found);
    total->edges_found = MAX(total->edges_found, one->edges_found);
    total->edges_variable = MAX(total->edges_variable, one->edges_variable);
    total->bugs = MAX(total->bugs, one->bugs);
    total->cycles = MAX(total->cycles, one->cycles);
    total->max_depth = MAX(total->max_depth, one->max_depth);
    total->timeout_ms = MAX(total->timeout_ms, one->timeout_ms);
}

// Each instance has its own clock, so its events are placed by their age. 0 is never.
static uint64_t age_of(uint64_t event_ms, uint64_t now_ms)
{
    return event_ms ? now_ms - MIN(event_ms, now_ms) : UINT64_MAX;
}

static uint64_t latest(uint64_t age, uint64_t other_age, uint64_t now_ms)
{
    age = MIN(age, other_age);
    return age == UINT64_MAX ? 0 : MAX(now_ms - age, 1);
}

void totals_add(struct fuzzer_stats *total, const struct fuzzer_stats *instance)
{
    add_work(total, instance);
    take_largest(total, instance);

    uint64_t ours = total->elapsed_ms, its = instance->elapsed_ms, now = MAX(ours, its);
    total->elapsed_ms = now;
    total->last_find_ms =
        latest(age_of(total->last_find_ms, ours), age_of(instance->last_find_ms, its), now);
    total->last_crash_ms =
        latest(age_of(total->last_crash_ms, ours), age_of(instance->last_crash_ms, its), now);
    total->last_hang_ms =
        latest(age_of(total->last_hang_ms, ours), age_of(instance->last_hang_ms, its), now);
}
