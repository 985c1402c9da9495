#include "fuzz/feedbacks/waypoints.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"

struct key {
    uint64_t value;       // in the run being looked at
    uint64_t fold;        // of all queued runs
    struct entry *holder; // the last to change it,
    uint64_t held;        // with this value
};

struct scores {
    struct key *keys;
    size_t key_capacity;
    uint32_t *used; // the keys whose value is not 0
    size_t used_count, used_capacity;
};

struct waypoint_feedback {
    struct feedback feedback;
    domain_measure *measure;
    enum reducer reducer;
    struct fuzzer_options options;
    struct scores *scores;
    uint32_t *records; // by entry: the keys that it holds
    size_t record_capacity;
};

static uint64_t *value_of(struct scores *scores, uint32_t key)
{
    RESERVE(scores->keys, scores->key_capacity, (size_t)key + 1);
    if (scores->keys[key].value == 0) {
        RESERVE(scores->used, scores->used_capacity, scores->used_count + 1);
        scores->used[scores->used_count++] = key;
    }
    return &scores->keys[key].value;
}

void scores_add(struct scores *scores, uint32_t key, uint64_t value)
{
    if (value == 0)
        return;
    uint64_t *sum = value_of(scores, key);
    *sum += MIN(value, UINT64_MAX - *sum);
}

void scores_raise(struct scores *scores, uint32_t key, uint64_t value)
{
    if (value == 0)
        return;
    uint64_t *highest = value_of(scores, key);
    *highest = MAX(*highest, value);
}

static uint64_t reduce(enum reducer reducer, uint64_t fold, uint64_t value)
{
    return reducer == REDUCE_MAX ? MAX(fold, value) : fold | 1ULL << (63 - __builtin_clzll(value));
}

static struct scores *take_scores(const struct waypoint_feedback *domain, const struct run *run)
{
    struct scores *scores = domain->scores;
    while (scores->used_count > 0)
        scores->keys[scores->used[--scores->used_count]].value = 0;
    domain->measure(&domain->options, run, scores);
    return scores;
}

static bool wants(const struct feedback *self, const struct corpus *corpus, const struct run *run)
{
    (void)corpus;
    const struct waypoint_feedback *domain = (const struct waypoint_feedback *)self;
    const struct scores *scores = take_scores(domain, run);
    for (size_t i = 0; i < scores->used_count; i++) {
        const struct key *key = &scores->keys[scores->used[i]];
        if (reduce(domain->reducer, key->fold, key->value) != key->fold)
            return true;
    }
    return false;
}

static void keep(struct feedback *self, struct corpus *corpus, struct entry *entry,
                 const struct run *run)
{
    struct waypoint_feedback *domain = (struct waypoint_feedback *)self;
    struct scores *scores = take_scores(domain, run);
    RESERVE(domain->records, domain->record_capacity, (size_t)entry->id + 1);
    for (size_t i = 0; i < scores->used_count; i++) {
        struct key *key = &scores->keys[scores->used[i]];
        uint64_t fold = reduce(domain->reducer, key->fold, key->value);
        if (fold == key->fold)
            continue;
        if (key->holder) {
            key->holder->records--;
            domain->records[key->holder->id]--;
        }
        *key = (struct key){key->value, fold, entry, key->value};
        entry->records++;
        domain->records[entry->id]++;
        corpus->top_rated_changed = true;
    }
}

static bool holds(const struct feedback *self, const struct entry *entry, const struct run *run)
{
    const struct waypoint_feedback *domain = (const struct waypoint_feedback *)self;
    const struct scores *scores = take_scores(domain, run);
    uint32_t matched = 0;
    for (size_t i = 0; i < scores->used_count; i++) {
        const struct key *key = &scores->keys[scores->used[i]];
        uint64_t fold = reduce(domain->reducer, 0, key->value);
        matched += key->holder == entry && reduce(domain->reducer, fold, key->held) == fold;
    }
    return entry->id >= domain->record_capacity || matched == domain->records[entry->id];
}

static void close_feedback(struct part *self)
{
    struct waypoint_feedback *domain = (struct waypoint_feedback *)self;
    free(domain->scores->keys);
    free(domain->scores->used);
    free(domain->scores);
    free(domain->records);
}

struct feedback *waypoint_feedback(domain_measure *measure, enum reducer reducer,
                                   const struct fuzzer_options *options)
{
    struct waypoint_feedback domain = {
        .feedback = {.part.close = close_feedback, .wants = wants, .keep = keep, .holds = holds},
        .measure = measure,
        .reducer = reducer,
        .options = *options,
        .scores = allocate(1, sizeof(struct scores)),
    };
    return duplicate(&domain, sizeof domain);
}
