#include "instrument/edges/client.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "exec/runs.h"

struct edges {
    struct client client;
    struct client_setup setup;
    struct slots slots;
    struct edge_hit *startup_hits;
    struct edge_hit *hits; // of the batch's runs, one after another
    size_t hit_count, hit_capacity;
};

// Translating.

static uint32_t find_slot(struct instrumenter *instrumenter, uint64_t from, uint64_t to)
{
    struct edges *self = (struct edges *)instrumenter;
    uint32_t slot = slots_take(&self->slots, self->setup.space, from, to);
    self->setup.shared->cache.group_count = slots_group_count(&self->slots);
    return slot;
}

// The two ways of a branch get neighbouring slots, so one mark ahead of it mostly serves both.
static void instrument(struct instrumenter *instrumenter, struct cursor *at)
{
    const struct instruction *branch = at->instruction;
    if (branch->flow == FLOW_CONDITIONAL)
        emit_mark(&at->translator->hot,
                  find_slot(instrumenter, branch->address, branch->next) / GROUP_SLOTS,
                  &at->marked);
}

static void count(struct instrumenter *instrumenter, uint32_t slot)
{
    struct counters *counters = &((struct edges *)instrumenter)->setup.shared->counters;
    counters->marks[slot / GROUP_SLOTS] = 1;
    counters->slots[slot]++;
}

// Reading.

// Counts without their marks go too.
static void clear(struct client *client)
{
    struct edges *self = (struct edges *)client;
    struct counters *counters = &self->setup.shared->counters;
    size_t groups = slots_group_count(&self->slots);
    memset(counters->marks, 0, groups);
    memset(counters->slots, 0, groups * GROUP_SLOTS * sizeof *counters->slots);
}

static void start(struct client *client, bool cache_is_empty)
{
    struct edges *self = (struct edges *)client;
    clear(client);
    if (!cache_is_empty)
        return;
    memset(self->setup.shared->known, 0, self->slots.count);
    slots_close(&self->slots);
    self->slots = (struct slots){0};
    self->setup.shared->cache.group_count = 0;
}

// Does what a worker would have done, and gives the number of hits at the start of results.hits.
static uint32_t collect(struct shared *shared)
{
    return counters_collect(&shared->counters, shared->cache.group_count, shared->results.hits);
}

static void snapshot(struct client *client)
{
    struct edges *self = (struct edges *)client;
    struct shared *shared = self->setup.shared;
    uint32_t found = collect(shared);
    uint64_t branches = 0;
    free(self->startup_hits);
    self->startup_hits = allocate(found, sizeof *self->startup_hits);
    found = slots_name(&self->slots, self->setup.target->edges, shared->results.hits, found,
                       self->startup_hits, &branches);
    self->setup.executor->startup_edges = (struct edge_set){self->startup_hits, found};
}

static void begin_batch(struct client *client)
{
    struct edges *self = (struct edges *)client;
    const struct request *request = &self->setup.executor->request;
    self->hit_count = 0;
    self->setup.shared->batch.only_news = request->known;
}

static void resume(struct client *client)
{
    ((struct edges *)client)->setup.shared->results.hit_count = 0;
}

static void read_run(struct client *client, struct run *run, uint32_t index, bool reported)
{
    struct edges *self = (struct edges *)client;
    struct shared *shared = self->setup.shared;
    struct result result =
        reported ? shared->results.runs[index] : (struct result){.hit_count = collect(shared)};
    if (result.hit_count > MAX_SLOTS || result.first_hit > MAX_RESULT_HITS - result.hit_count) {
        *run = (struct run){OUTCOME_LOST, .why_lost = OVERWRITTEN_MESSAGE};
        return;
    }
    RESERVE(self->hits, self->hit_capacity, self->hit_count + result.hit_count + 1);
    run->edges.count =
        slots_name(&self->slots, self->setup.target->edges, shared->results.hits + result.first_hit,
                   result.hit_count, self->hits + self->hit_count, &run->branches);
    self->hit_count += run->edges.count;
    run->branches += result.branches;
    const struct novelty *known = self->setup.executor->request.known;
    if (known && result.hit_count && index % RUNS_PER_SAMPLE)
        slots_mark_known(&self->slots, known, shared->results.hits + result.first_hit,
                         result.hit_count, shared->known);
}

static bool end_batch(struct client *client, struct run *runs, size_t run_count,
                      struct error *error)
{
    (void)error;
    runs_point_at_hits(runs, run_count, ((struct edges *)client)->hits);
    return true;
}

static void edges_close(struct client *client)
{
    struct edges *self = (struct edges *)client;
    slots_close(&self->slots);
    free(self->startup_hits);
    free(self->hits);
}

struct client *edges_client(const struct client_setup *setup)
{
    struct edges *self = allocate(1, sizeof *self);
    self->client = (struct client){
        .instrumenter = {instrument, find_slot, slots_emit_count, .count = count},
        .close = edges_close,
        .start = start,
        .discard = clear,
        .snapshot = snapshot,
        .begin_batch = begin_batch,
        .resume = resume,
        .read_run = read_run,
        .recover = clear,
        .end_batch = end_batch,
    };
    self->setup = *setup;
    return &self->client;
}

const struct slots *edges_slots(const struct client *edges)
{
    return &((const struct edges *)edges)->slots;
}
