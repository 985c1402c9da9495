#include "runtime/client.h"

static void end_run(uint32_t index, bool *is_full)
{
    struct results *results = &SHARED->results;
    struct result *result = &results->runs[index];
    result->first_hit = results->hit_count;
    bool may_be_crash =
        result->notes.crash_signal || SHARED->setup.may_be_crash[result->exit_status];
    if (SHARED->batch.only_news && !may_be_crash && !result->has_new_case &&
        index % RUNS_PER_SAMPLE &&
        counters_dismiss(&SHARED->counters, SHARED->cache.group_count, SHARED->known,
                         &result->branches))
        return;
    result->hit_count = counters_collect(&SHARED->counters, SHARED->cache.group_count,
                                         results->hits + results->hit_count);
    results->hit_count += result->hit_count;
    *is_full |= results->hit_count > MAX_RESULT_HITS - MAX_SLOTS;
}

const struct runtime_client edges_runtime = {.end_run = end_run};
