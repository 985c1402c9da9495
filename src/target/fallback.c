#include "target/fallback.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "target/back_ends.h"

// Each lost run adds LOSS_WEIGHT to a count from which every run takes 1. So the count grows while
// over 1 run in LOSS_WEIGHT is lost, and a burst of up to LOSSES_FORGIVEN passes.
enum {
    LOSS_WEIGHT = 100,
    LOSSES_FORGIVEN = 8,
};

struct fallback {
    struct executor executor;
    struct executor *hardware; // NULL once it is given up
    struct executor *translator;
    const struct back_end **back_end;
    const struct log *log;
    uint32_t losses;
    struct error why; // of the last loss

    uint32_t *between; // by edge id: its hits between the two snapshots
    size_t between_capacity;
    struct edge_hit *hits; // of the batch's runs, one after another
    size_t hit_capacity;
};

static bool run_batch(struct executor *executor, const struct input *inputs, size_t count,
                      struct run *runs, struct error *error);

static void fallback_close(struct executor *executor)
{
    struct fallback *self = (struct fallback *)executor;
    if (self->hardware)
        self->hardware->close(self->hardware);
    self->translator->close(self->translator);
    free(self->between);
    free(self->hits);
    free(self);
}

static void mirror(struct fallback *self)
{
    struct exit_check *exit_check = self->executor.exit_check;
    self->executor = self->hardware ? *self->hardware : *self->translator;
    self->executor.run = run_batch;
    self->executor.close = fallback_close;
    self->executor.choose_reset = NULL;
    self->executor.describe = NULL;
    self->executor.exit_check = exit_check;
    self->executor.startup_edges = self->translator->startup_edges;
    self->executor.restores = self->translator->restores; // which cmplog and the checker follow
}

static void give_up(struct fallback *self)
{
    log_note(self->log, "--trace auto changes from pt to translate: %s", self->why.message);
    self->hardware->close(self->hardware);
    self->hardware = NULL;
    *self->back_end = &translate_back_end;
}

static void leave_out_startup(struct fallback *self, struct run *runs, size_t count)
{
    size_t total = 1;
    for (size_t i = 0; i < count; i++)
        total += runs[i].edges.count;
    RESERVE(self->hits, self->hit_capacity, total);

    struct edge_hit *hits = self->hits;
    for (struct run *run = runs; run < runs + count; hits += run++->edges.count) {
        uint32_t kept = 0;
        for (uint32_t i = 0; i < run->edges.count; i++) {
            struct edge_hit hit = run->edges.hits[i];
            uint32_t early = hit.id < self->between_capacity ? self->between[hit.id] : 0;
            run->branches -= MIN(early, hit.count);
            if (hit.count > early)
                hits[kept++] = (struct edge_hit){hit.id, hit.count - early};
        }
        run->edges = (struct edge_set){hits, kept};
    }
}

static bool repeat_lost(struct fallback *self, struct request request, const struct input *inputs,
                        size_t count, struct run *runs, struct error *error)
{
    struct input lost[BATCH_MAX_INPUTS];
    struct run again[BATCH_MAX_INPUTS];
    size_t lost_count = 0;
    for (size_t i = 0; i < count; i++) {
        self->losses -= self->losses > 0;
        if (!runs[i].why_lost)
            continue;
        self->losses += LOSS_WEIGHT;
        error_set(&self->why, "runs get lost: %s", runs[i].why_lost);
        lost[lost_count++] = inputs[i];
    }
    request.known = NULL; // which runs keep their edges goes by their index
    if (lost_count && !executor_run(self->translator, request, lost, lost_count, again, error))
        return false;
    for (size_t i = 0, k = 0; i < count; i++) {
        if (!runs[i].why_lost)
            continue;
        // A signal that was seen stands, even if it does not come again.
        if (!runs[i].code || again[k].outcome == OUTCOME_CRASH)
            runs[i] = again[k];
        k++;
    }
    return true;
}

static bool run_batch(struct executor *executor, const struct input *inputs, size_t count,
                      struct run *runs, struct error *error)
{
    struct fallback *self = (struct fallback *)executor;
    struct request request = executor->request;
    request.raw_exits = true; // our own exit check follows
    struct request once = request;
    once.no_retries = true;

    // Not sooner, because the last batch's runs may point into it.
    if (self->hardware && self->losses > LOSSES_FORGIVEN * LOSS_WEIGHT)
        give_up(self);
    if (self->hardware && !executor_run(self->hardware, once, inputs, count, runs, &self->why))
        give_up(self);
    if (self->hardware)
        leave_out_startup(self, runs, count);
    bool ok = self->hardware ? repeat_lost(self, request, inputs, count, runs, error)
                             : executor_run(self->translator, request, inputs, count, runs, error);
    mirror(self);
    return ok;
}

struct executor *fallback_open(struct executor *hardware, struct executor *translator,
                               const struct back_end **back_end, const struct log *log)
{
    struct fallback *self = allocate(1, sizeof *self);
    *self = (struct fallback){.executor.exit_check = translator->exit_check,
                              .hardware = hardware,
                              .translator = translator,
                              .back_end = back_end,
                              .log = log};
    struct edge_set longer = translator->startup_edges, shorter = hardware->startup_edges;
    for (const struct edge_hit *hit = longer.hits; hit < longer.hits + longer.count; hit++) {
        RESERVE(self->between, self->between_capacity, (size_t)hit->id + 1);
        self->between[hit->id] += hit->count;
    }
    for (const struct edge_hit *hit = shorter.hits; hit < shorter.hits + shorter.count; hit++)
        if (hit->id < self->between_capacity)
            self->between[hit->id] -= MIN(self->between[hit->id], hit->count);
    mirror(self);
    return &self->executor;
}
