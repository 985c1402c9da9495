// Draws an edge, and fuzzes an entry that has it. The likeliest edges are those that few runs have
// taken, and whose branch hides much code that has never run.
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "fuzz/round.h"
#include "fuzz/schedulers/afl.h"
#include "fuzz/schedulers/schedulers.h"
#include "fuzz/schedulers/unreached.h"

enum {
    FIRST_EXPOSURE = 64, // runs; a new edge is the likeliest, but no certainty
    STRAY_RARITY = 8,    // one choice in so many ignores edges
    // New edges outdate the survey. But a survey is followed by a rest: a tenth of the campaign
    // so far, up to a minute, and longer if surveys are slow.
    REST_PERCENT = 10,
    LONGEST_REST_MICROS = 60 * 1000 * 1000,
    REST_FACTOR = 50,
};

#define NO_EDGE UINT32_MAX

struct edge_note {
    // Runs that took the edge, and the effort of the rounds charged to it, in average runs.
    double exposure;
    uint32_t entries; // that have the edge,
    uint32_t sample;  // and one of them, drawn at random
};

struct frontier {
    struct scheduler scheduler;
    struct edge_note *notes; // by edge id
    size_t capacity;
    uint32_t aim; // the edge that this round was drawn for; or NO_EDGE
    uint64_t runs, last_sample;
    struct unreached unreached;
    uint32_t surveyed_edges;
    uint64_t next_survey; // an effort
};

static void watch(struct part *self, const struct evaluation *evaluation)
{
    struct frontier *frontier = (struct frontier *)self;
    // One run stands for those since the last, which may have come without their edges.
    double runs = (double)(++frontier->runs - frontier->last_sample);
    bool sampled = runs >= RUNS_PER_SAMPLE && evaluation->run->edges.count;
    frontier->last_sample = sampled ? frontier->runs : frontier->last_sample;
    bool is_sample = evaluation->entry && evaluation->entry->speed == SPEED_USUAL;
    if (!sampled && !is_sample)
        return;
    struct random random = {scramble(frontier->runs)};
    struct edge_set edges = evaluation->run->edges;
    for (uint32_t i = 0; i < edges.count; i++) {
        RESERVE(frontier->notes, frontier->capacity, (size_t)edges.hits[i].id + 1);
        struct edge_note *note = &frontier->notes[edges.hits[i].id];
        note->exposure += sampled ? runs : 0;
        if (is_sample && random_one_in(&random, ++note->entries))
            note->sample = evaluation->entry->id;
    }
}

static double weigh(const struct frontier *frontier, size_t id)
{
    const struct edge_note *note = &frontier->notes[id];
    double exposure = FIRST_EXPOSURE + note->exposure;
    return note->entries ? (1 + unreached_beside(&frontier->unreached, id)) / (exposure * exposure)
                         : 0;
}

static uint32_t draw_edge(const struct frontier *frontier, size_t count, struct random *random)
{
    double left = 0;
    for (size_t id = 0; id < count; id++)
        left += weigh(frontier, id);
    left *= random_fraction(random);
    for (size_t id = 0; id < count; id++) {
        left -= weigh(frontier, id);
        if (left < 0)
            return (uint32_t)id;
    }
    return NO_EDGE;
}

// Progress may show in hit counts alone, on edges that are common. The latest find has the most.
static struct entry *stray(const struct corpus *corpus, struct random *random)
{
    for (size_t id = corpus->count; corpus->stats->pending_total > 0 && id-- > 0;)
        if (corpus->entries[id]->rounds == 0 && corpus->entries[id]->speed == SPEED_USUAL)
            return corpus->entries[id];
    return corpus->entries[random_below(random, (uint32_t)corpus->count)];
}

static struct entry *next(struct scheduler *self, struct corpus *corpus, struct random *random)
{
    struct frontier *frontier = (struct frontier *)self;
    afl_count_draw(corpus);
    size_t edges = MIN(frontier->capacity, corpus->top_rated_capacity);
    uint32_t aim =
        random_one_in(random, STRAY_RARITY) ? NO_EDGE : draw_edge(frontier, edges, random);
    frontier->aim = aim;
    if (aim == NO_EDGE)
        return stray(corpus, random);
    // The top-rated entry is the cheapest way to the edge, but it may reach it in a state that
    // leads nowhere.
    return corpus->top_rated[aim] && random_one_in(random, 2)
               ? corpus->top_rated[aim]
               : corpus->entries[frontier->notes[aim].sample];
}

static void survey(struct frontier *frontier, const struct round *round)
{
    const struct fuzzer_setup *setup = &round->runner->setup;
    const struct novelty *coverage = &round->corpus->coverage;
    uint64_t began = runner_effort(round->runner);
    if (!setup->edges || coverage->edges == frontier->surveyed_edges ||
        began < frontier->next_survey)
        return;
    unreached_survey(&frontier->unreached, coverage, setup->edges, setup->modules);
    frontier->surveyed_edges = coverage->edges;
    uint64_t took = runner_effort(round->runner) - began;
    frontier->next_survey = began + MAX(MIN(began * REST_PERCENT / 100, LONGEST_REST_MICROS),
                                        MIN(took * REST_FACTOR, began));
}

// Counting runs alone would return for ever to an entry that is slow, or whose mutants lose the
// edge. So a round is charged to all the edges of its entry if those are on record, or else to its
// aim.
static void review(struct scheduler *self, const struct round *round)
{
    struct frontier *frontier = (struct frontier *)self;
    const struct entry *entry = round->entry;
    double runs =
        (double)(runner_effort(round->runner) - round->began) / runner_mean_effort(round->runner);
    for (uint32_t i = 0; entry->edges && i < entry->edge_count; i++)
        if (entry->edges[i] < frontier->capacity)
            frontier->notes[entry->edges[i]].exposure += runs;
    if (!entry->edges && frontier->aim != NO_EDGE)
        frontier->notes[frontier->aim].exposure += runs;
    frontier->aim = NO_EDGE;
    survey(frontier, round);
}

static uint32_t energy(struct scheduler *self, const struct corpus *corpus, struct entry *entry)
{
    (void)self, (void)corpus, (void)entry;
    return BASE_ENERGY;
}

static void close_scheduler(struct part *self)
{
    struct frontier *frontier = (struct frontier *)self;
    unreached_close(&frontier->unreached);
    free(frontier->notes);
}

struct scheduler *frontier_scheduler(void)
{
    struct frontier *frontier = allocate(1, sizeof *frontier);
    frontier->scheduler = (struct scheduler){
        {watch, .close = close_scheduler}, next, afl_order, energy, .review = review};
    frontier->aim = NO_EDGE;
    return &frontier->scheduler;
}
