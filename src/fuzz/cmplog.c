#include "fuzz/cmplog.h"

#include <stdlib.h>

#include "base/memory.h"

static void execute(struct round *round, const struct input *inputs, size_t count,
                    struct site_list sites, struct run *runs)
{
    runner_cmplog(round->runner, round_encode(round, inputs, count), count, sites, runs);
    for (size_t i = 0; i < count; i++) {
        round->timeouts += runs[i].outcome == OUTCOME_HANG;
        round->branches += runs[i].branches;
    }
}

void cmplog_execute(struct round *round, struct site_list sites)
{
    struct batch *batch = round->batch;
    round_update_checksums(round);
    if (batch->count > 0)
        execute(round, batch->inputs, batch->count, sites, batch->runs);
}

static bool is_notable(const struct round *round, const struct run *run)
{
    return run->outcome == OUTCOME_CRASH ||
           (run->outcome == OUTCOME_EXIT && round->runner->setup.edges &&
            novelty_in(&round->corpus->coverage, run->edges));
}

bool cmplog_dismiss(struct round *round, struct error *error)
{
    struct batch *batch = round->batch;
    size_t kept = 0;
    for (size_t i = 0; i < batch->count; i++) {
        if (!is_notable(round, &batch->runs[i]))
            continue;
        batch->inputs[kept] = batch->inputs[i];
        batch->origins[kept++] = batch->origins[i];
    }
    batch->count = kept;
    return round_flush(round, error);
}

struct operand_log cmplog_of(struct round *round, struct input input)
{
    return operand_log_copy(cmplog_at(round, input, ALL_SITES));
}

struct operand_log cmplog_at(struct round *round, struct input input, struct site_list sites)
{
    struct run run;
    execute(round, &input, 1, sites, &run);
    return run.outcome == OUTCOME_EXIT ? run.operands : (struct operand_log){0};
}

const struct operands *operand_log_find(struct operand_log log, uint32_t site, uint32_t turn)
{
    for (size_t i = 0; i < log.count; i++)
        if (log.items[i].site == site && log.items[i].turn == turn)
            return &log.items[i];
    return NULL;
}

struct operand_log operand_log_copy(struct operand_log log)
{
    log.items = log.count ? duplicate(log.items, log.count * sizeof *log.items) : NULL;
    return log;
}

void operand_log_free(struct operand_log log)
{
    free((void *)log.items);
}
