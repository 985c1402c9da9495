// Gives a share of the campaign to the entries that reach changed code, or that pass a branch
// whose other way leads to some. The rest is the choice of the scheduler inside.
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "fuzz/round.h"
#include "fuzz/schedulers/distances.h"
#include "fuzz/schedulers/schedulers.h"

enum {
    // Of the campaign's effort. The way to a change often needs something that lies on no path to
    // it.
    DIRECTED_PERCENT = 50,
    NEAR_BLOCKS = 4,     // added to each distance, since the nearest is not always the easiest
    CHANGED_BLOCKS = 16, // the distance that an edge of changed code counts for once it has run
    // While so few entries have an edge, what else they find may be what its branch depends on.
    YOUNG_ENTRIES = 16,
    FIRST_EXPOSURE = 1024, // runs; a new edge is the likeliest for a few rounds
};

struct edge_note {
    uint32_t distance;
    uint32_t entries;                  // that have the edge,
    uint32_t sample, cheapest, latest; // and three of them; the last had new edges
    double exposure;                   // the effort of the rounds drawn for it, in average runs
    bool is_changed;
};

struct directed {
    struct scheduler scheduler;
    struct scheduler *inner;
    struct distances distances;
    struct edge_note *notes; // by edge id
    size_t count, capacity;
    uint32_t aim;
    uint64_t spent, effort; // on its own choices, and on the whole campaign
    bool is_outdated;       // the distances in `notes` are
};

static void add_entry(struct directed *self, uint32_t id, const struct entry *entry,
                      const struct corpus *corpus)
{
    struct places *changes = self->distances.changes;
    RESERVE(self->notes, self->capacity, (size_t)id + 1);
    self->count = MAX(self->count, (size_t)id + 1);
    struct edge_note *note = &self->notes[id];
    if (note->entries++ == 0) {
        note->is_changed =
            places_of_edge(changes, changes->edges->edges[id], &(struct location){0});
        self->is_outdated = true;
    }
    if (note->entries == 1 || entry->cost < corpus->entries[note->cheapest]->cost)
        note->cheapest = entry->id;
    if (note->entries == 1 || entry->new_edges)
        note->latest = entry->id;
    if (random_one_in(&(struct random){scramble(entry->id) + id}, note->entries))
        note->sample = entry->id;
}

// The distances may be from before the edge was found, or from after.
static uint32_t distance_of_young(const struct directed *self, uint32_t id)
{
    struct edge edge = self->distances.changes->edges->edges[id];
    if (self->notes[id].is_changed)
        return self->notes[id].entries == 1 ? 0 : CHANGED_BLOCKS;
    uint32_t ahead = distances_ahead(&self->distances, edge);
    uint32_t beside = distances_beside(&self->distances, edge);
    return MIN(ahead, beside);
}

static void watch(struct part *part, const struct evaluation *evaluation)
{
    struct directed *self = (struct directed *)part;
    struct entry *entry = evaluation->entry;
    if (!entry || entry->speed != SPEED_USUAL)
        return;
    struct places *changes = self->distances.changes;
    struct edge_set edges = places_edges_of(changes, evaluation->run);
    self->is_outdated |= distances_update(&self->distances);
    for (uint32_t i = 0; i < edges.count; i++) {
        uint32_t id = edges.hits[i].id;
        add_entry(self, id, entry, evaluation->corpus);
        if (!entry->new_edges || self->notes[id].entries > YOUNG_ENTRIES)
            continue;
        uint32_t nearness = FAR_AWAY - distance_of_young(self, id);
        entry->nearness = MAX(entry->nearness, nearness);
    }
}

static void update_distances(struct directed *self)
{
    if (!distances_update(&self->distances) && !self->is_outdated)
        return;
    self->is_outdated = false;
    const struct edge *edges = self->distances.changes->edges->edges;
    for (size_t id = 0; id < self->count; id++) {
        struct edge_note *note = &self->notes[id];
        uint32_t beside = distances_beside(&self->distances, edges[id]);
        note->distance = MIN(beside, note->is_changed ? CHANGED_BLOCKS : FAR_AWAY);
    }
}

static double weigh(const struct edge_note *note)
{
    if (!note->entries || note->distance == FAR_AWAY)
        return 0;
    double remoteness = (NEAR_BLOCKS + note->distance) * (FIRST_EXPOSURE + note->exposure);
    return 1 / (remoteness * remoteness);
}

static bool draw_aim(struct directed *self, struct random *random)
{
    update_distances(self);
    double left = 0;
    for (size_t id = 0; id < self->count; id++)
        left += weigh(&self->notes[id]);
    left *= random_fraction(random);
    for (self->aim = 0; self->aim < self->count; self->aim++) {
        left -= weigh(&self->notes[self->aim]);
        if (left < 0)
            return true;
    }
    return false;
}

static struct entry *next(struct scheduler *base, struct corpus *corpus, struct random *random)
{
    struct directed *self = (struct directed *)base;
    base->is_aiming =
        self->spent * 100 <= self->effort * DIRECTED_PERCENT && draw_aim(self, random);
    if (!base->is_aiming)
        return self->inner->next(self->inner, corpus, random);
    const struct edge_note *note = &self->notes[self->aim];
    uint32_t choices[] = {note->sample, note->cheapest, note->latest};
    return corpus->entries[choices[random_below(random, COUNT_OF(choices))]];
}

static uint64_t order(const struct scheduler *base, const struct entry *entry)
{
    const struct scheduler *inner = ((const struct directed *)base)->inner;
    return inner->order(inner, entry);
}

static uint32_t energy(struct scheduler *base, const struct corpus *corpus, struct entry *entry)
{
    struct scheduler *inner = ((struct directed *)base)->inner;
    return inner->energy(inner, corpus, entry);
}

static void review(struct scheduler *base, const struct round *round)
{
    struct directed *self = (struct directed *)base;
    self->effort = runner_effort(round->runner);
    if (base->is_aiming) {
        uint64_t effort = self->effort - round->began;
        self->spent += effort;
        self->notes[self->aim].exposure += (double)effort / runner_mean_effort(round->runner);
    }
    base->is_aiming = false;
    if (self->inner->review)
        self->inner->review(self->inner, round);
}

static void close_scheduler(struct part *part)
{
    struct directed *self = (struct directed *)part;
    distances_close(&self->distances);
    free(self->notes);
}

struct scheduler *directed_scheduler(struct scheduler *inner, struct places *changes)
{
    struct directed *self = allocate(1, sizeof *self);
    self->scheduler = (struct scheduler){
        {watch, close_scheduler, .inner = &inner->part}, next, order, energy, .review = review};
    self->inner = inner;
    distances_open(&self->distances, changes);
    return &self->scheduler;
}
