// AFLFast (Böhme, Pham and Roychoudhury, CCS 2016). In its terms, s is an entry's `rounds` and f
// its `path_runs`.
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/map.h"
#include "base/memory.h"
#include "coverage/bucket.h"
#include "fuzz/schedulers/afl.h"
#include "fuzz/schedulers/schedulers.h"

enum {
    MAX_FACTOR = 32,    // the authors' cap on what a schedule multiplies AFL's score by
    MAX_DOUBLINGS = 16, // as in their code; past this, 2^s would drown every f
};

struct power_scheduler {
    struct scheduler scheduler;
    enum schedule schedule;

    struct map ids;       // of the entries, by path
    struct entry **by_id; // for `watch`, which has no corpus
    size_t capacity;      // of `by_id`
    uint64_t total_runs;  // of all the entries' paths

    struct entry **cycle; // the entries that this cycle began with, in the order of their turns
    size_t cycle_count, cursor;
    size_t newcomer; // the first id that this cycle has neither listed nor offered
};

// Starts to count the runs of the entry's path, unless they are counted already.
static void enrol(struct power_scheduler *power, struct entry *entry)
{
    RESERVE(power->by_id, power->capacity, (size_t)entry->id + 1);
    if (power->by_id[entry->id])
        return;
    power->by_id[entry->id] = entry;
    map_put(&power->ids, entry->path, 0, entry->id);
    entry->path_runs = MAX(entry->path_runs, 1);
    power->total_runs += entry->path_runs;
}

static void watch(struct part *self, const struct evaluation *evaluation)
{
    struct power_scheduler *power = (struct power_scheduler *)self;
    if (evaluation->entry) {
        enrol(power, evaluation->entry);
    } else if (evaluation->run->outcome == OUTCOME_EXIT) {
        uint32_t id = map_get(&power->ids, path_hash(evaluation->run->edges), 0);
        if (id != MAP_ABSENT) {
            power->by_id[id]->path_runs++;
            power->total_runs++;
        }
    }
}

// The search strategy: the least picked entry goes first, and among those the rarest path.
static uint64_t turn(const struct entry *entry)
{
    return (uint64_t)entry->rounds << 32 | MIN(entry->path_runs, UINT32_MAX);
}

static uint64_t order(const struct scheduler *self, const struct entry *entry)
{
    (void)self;
    return turn(entry);
}

static int compare_turns(const void *left, const void *right)
{
    const struct entry *a = *(struct entry *const *)left;
    const struct entry *b = *(struct entry *const *)right;
    bool first = turn(a) != turn(b) ? turn(a) < turn(b) : a->id < b->id;
    return first ? -1 : 1;
}

static void start_cycle(struct power_scheduler *power, struct corpus *corpus)
{
    if (power->cycle)
        afl_finish_cycle(corpus, power->cycle_count);
    free(power->cycle);
    power->cycle = duplicate(corpus->entries, corpus->count * sizeof(struct entry *));
    power->cycle_count = power->newcomer = corpus->count;
    power->cursor = 0;
    for (size_t i = 0; i < corpus->count; i++)
        enrol(power, corpus->entries[i]);
    qsort(power->cycle, power->cycle_count, sizeof(struct entry *), compare_turns);
}

static struct entry *next(struct scheduler *self, struct corpus *corpus, struct random *random)
{
    struct power_scheduler *power = (struct power_scheduler *)self;
    for (;;) {
        if (!power->cycle ||
            (power->cursor == power->cycle_count && power->newcomer == corpus->count))
            start_cycle(power, corpus);
        // Entries that were found during the cycle are the least picked of all.
        struct entry *entry = power->newcomer < corpus->count ? corpus->entries[power->newcomer++]
                                                              : power->cycle[power->cursor++];
        if (afl_visits(corpus, entry, random))
            return entry;
    }
}

static double factor(enum schedule schedule, double s, double f, double mean_f)
{
    double growth = exp2(fmin(s, MAX_DOUBLINGS));
    switch (schedule) {
    case SCHEDULE_EXPLORE:
        return 1;
    case SCHEDULE_EXPLOIT:
        return MAX_FACTOR;
    case SCHEDULE_COE:
        return f > mean_f ? 0 : growth;
    case SCHEDULE_LIN:
        return s / f;
    case SCHEDULE_QUAD:
        return s * s / f;
    default:
        return growth / f;
    }
}

static uint32_t energy(struct scheduler *self, const struct corpus *corpus, struct entry *entry)
{
    struct power_scheduler *power = (struct power_scheduler *)self;
    enrol(power, entry);
    double mean_runs = (double)power->total_runs / (double)power->ids.count;
    double scale = factor(power->schedule, entry->rounds, (double)entry->path_runs, mean_runs);
    if (power->schedule == SCHEDULE_COE && scale == 0)
        return 0;
    return afl_energy(afl_score(self->part.inner, corpus, entry) * MIN(scale, MAX_FACTOR));
}

static void close_scheduler(struct part *self)
{
    struct power_scheduler *power = (struct power_scheduler *)self;
    map_close(&power->ids);
    free(power->by_id);
    free(power->cycle);
}

struct scheduler *power_scheduler(enum schedule schedule)
{
    struct power_scheduler *power = allocate(1, sizeof *power);
    power->scheduler = (struct scheduler){{watch, close_scheduler, .inner = &afl_scheduler()->part},
                                          next,
                                          order,
                                          energy,
                                          .review = NULL};
    power->schedule = schedule;
    return &power->scheduler;
}
