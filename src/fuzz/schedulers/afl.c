#include "fuzz/schedulers/afl.h"

#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "fuzz/schedulers/schedulers.h"

// AFL visits an entry that it would rather skip once in so many cycles.
enum {
    VISIT_WHILE_FAVOURED_WAIT = 100, // any entry, while a favoured one has never been fuzzed
    VISIT_UNFAVOURED_OLD = 20,
    VISIT_UNFAVOURED_NEW = 4,
    SMALL_QUEUE = 10, // entries; up to here there is time for all of them
};

enum {
    MAX_STALL_LOG2 = 6 // an entry that keeps timing out still gets 1 visit in 64
};

// The chance of a visit is one in this.
static uint32_t visit_rarity(const struct corpus *corpus, const struct entry *entry)
{
    uint32_t rarity = 1;
    if (corpus->stats->pending_favoured > 0) {
        if (!entry->favoured || entry->rounds > 0)
            rarity = VISIT_WHILE_FAVOURED_WAIT;
    } else if (!entry->favoured && corpus->count > SMALL_QUEUE) {
        bool is_new = entry->rounds == 0 && corpus->stats->cycles > 0;
        rarity = is_new ? VISIT_UNFAVOURED_NEW : VISIT_UNFAVOURED_OLD;
    }
    return rarity << MIN(entry->stalls, MAX_STALL_LOG2);
}

bool afl_visits(const struct corpus *corpus, const struct entry *entry, struct random *random)
{
    return random_one_in(random, visit_rarity(corpus, entry));
}

void afl_finish_cycle(struct corpus *corpus, size_t count_at_start)
{
    struct fuzzer_stats *stats = corpus->stats;
    bool found = corpus->count > count_at_start;
    stats->cycles++;
    stats->cycles_without_finds = found ? 0 : stats->cycles_without_finds + 1;
}

static void begin_cycle(struct corpus *corpus)
{
    afl_finish_cycle(corpus, corpus->cycle.count_at_start);
    corpus->cycle = (struct cycle){.count_at_start = corpus->count};
}

void afl_count_draw(struct corpus *corpus)
{
    if (corpus->cycle.cursor == corpus->count)
        begin_cycle(corpus);
    corpus->cycle.cursor++;
}

static struct entry *next(struct scheduler *self, struct corpus *corpus, struct random *random)
{
    (void)self;
    struct cycle *cycle = &corpus->cycle;
    for (;;) {
        if (cycle->cursor == corpus->count)
            begin_cycle(corpus);
        struct entry *entry = corpus->entries[cycle->cursor++];
        if (afl_visits(corpus, entry, random))
            return entry;
    }
}

uint64_t afl_order(const struct scheduler *self, const struct entry *entry)
{
    (void)self;
    return entry->id;
}

// A step function: the factor of the first row whose bound the value exceeds, else of the last.
struct band {
    double above, factor;
};

// AFL's figures. Cost and coverage are relative to the queue's mean. The first row of `by_cost`
// is ours: without it, a few very slow entries take most of the time.
static const struct band by_cost[] = {{30, 0.03}, {10, 0.1},   {4, 0.25}, {2, 0.5}, {1.33, 0.75},
                                      {0.5, 1},   {0.33, 1.5}, {0.25, 2}, {0, 3}};
static const struct band by_coverage[] = {{3.33, 3},   {2, 2},      {1.33, 1.5}, {0.67, 1},
                                          {0.5, 0.75}, {0.33, 0.5}, {0, 0.25}};
static const struct band by_depth[] = {{25, 5}, {13, 4}, {7, 3}, {3, 2}, {0, 1}};

static double factor(const struct band *band, double value)
{
    while (band->above > 0 && value <= band->above)
        band++;
    return band->factor;
}

// A latecomer catches up on the queue cycles that it missed.
struct handicap {
    bool is_known;
    uint64_t cycles; // that it has not been paid for
};

static uint64_t cycles_owed(const struct handicap *handicap, const struct entry *entry)
{
    return handicap->is_known ? handicap->cycles : entry->cycle;
}

static void save_handicap(const void *data, const struct entry *entry, FILE *out)
{
    uint64_t cycles = cycles_owed(data, entry);
    if (cycles)
        fwrite(&cycles, sizeof cycles, 1, out);
}

static void load_handicap(void *data, const struct entry *entry, struct input saved)
{
    (void)entry;
    struct handicap *handicap = data;
    handicap->is_known = saved.size == sizeof handicap->cycles;
    if (handicap->is_known)
        memcpy(&handicap->cycles, saved.data, saved.size);
}

static const struct entry_data_type handicap_type = {sizeof(struct handicap), .tag = "owed",
                                                     .save = save_handicap, .load = load_handicap};

static double pay_handicap(struct part *part, const struct entry *entry)
{
    struct handicap *handicap = part_data(part, entry);
    uint64_t cycles = cycles_owed(handicap, entry);
    if (cycles == 0)
        return 1;
    bool far_behind = cycles >= 4;
    *handicap = (struct handicap){true, cycles - (far_behind ? 4 : 1)};
    return far_behind ? 4 : 2;
}

double afl_score(struct part *afl, const struct corpus *corpus, struct entry *entry)
{
    double mean_cost = (double)corpus->total_cost / (double)corpus->count;
    double mean_edges = (double)corpus->total_edges / (double)corpus->count;
    return BASE_ENERGY * factor(by_cost, (double)entry->cost / mean_cost) *
           factor(by_coverage, entry->edge_count / mean_edges) * factor(by_depth, entry->depth) *
           pay_handicap(afl, entry);
}

uint32_t afl_energy(double score)
{
    return (uint32_t)MAX(1, MIN(score, MAX_ENERGY));
}

static uint32_t energy(struct scheduler *self, const struct corpus *corpus, struct entry *entry)
{
    return afl_energy(afl_score(&self->part, corpus, entry));
}

struct scheduler *afl_scheduler(void)
{
    struct scheduler scheduler = {
        .part.data_type = &handicap_type, .next = next, .order = afl_order, .energy = energy};
    return duplicate(&scheduler, sizeof scheduler);
}
