#include "fuzz/corpus.h"

#include <stdlib.h>

#include "base/memory.h"
#include "coverage/bucket.h"

// Estimates that turn the rest of a run's work into branches.
enum {
    RUN_OVERHEAD = 1000,  // branches: the hand-over and the reset, which every run pays
    BYTES_PER_BRANCH = 8, // an input is copied several times on its way to the target
};

bool takes_path_of(const struct entry *entry, const struct run *run)
{
    return run->outcome == OUTCOME_EXIT && run->edges.count == entry->edge_count &&
           path_hash(run->edges) == entry->path;
}

// AFL's measure: speed times size.
static double burden(const struct entry *entry)
{
    return (double)entry->cost * entry->size;
}

// In doublings, so that a few runs more or less do not outweigh the burden.
static int commonness(const struct entry *entry)
{
    return entry->path_runs > 1 ? 64 - __builtin_clzll(entry->path_runs - 1) : 0;
}

static bool beats(const struct entry *entry, const struct entry *champion)
{
    if (commonness(entry) != commonness(champion))
        return commonness(entry) < commonness(champion);
    return burden(entry) < burden(champion);
}

static void drop_idle_edges(struct entry *entry)
{
    if (entry->titles > 0)
        return;
    free(entry->edges);
    entry->edges = NULL;
}

static void challenge(struct corpus *corpus, struct entry *entry, uint32_t id)
{
    RESERVE(corpus->champions, corpus->champion_capacity, (size_t)id + 1);
    struct entry *champion = corpus->champions[id];
    if (champion && !beats(entry, champion))
        return;
    if (champion) {
        champion->titles--;
        drop_idle_edges(champion);
    }
    corpus->champions[id] = entry;
    corpus->champions_changed = true;
    entry->titles++;
}

void corpus_measure(struct corpus *corpus, struct entry *entry, const struct run *run)
{
    bool is_usual = entry->speed == SPEED_USUAL;
    corpus->total_cost -= is_usual ? entry->cost : 0;
    corpus->total_edges -= entry->edge_count;
    entry->path = path_hash(run->edges);
    entry->cost = RUN_OVERHEAD + run->branches + entry->size / BYTES_PER_BRANCH;
    entry->edge_count = run->edges.count;
    corpus->total_cost += is_usual ? entry->cost : 0;
    corpus->total_edges += entry->edge_count;

    free(entry->edges);
    entry->edges = allocate(entry->edge_count, sizeof *entry->edges);
    for (uint32_t i = 0; is_usual && i < entry->edge_count; i++) {
        entry->edges[i] = run->edges.hits[i].id;
        challenge(corpus, entry, run->edges.hits[i].id);
    }
    drop_idle_edges(entry);
}

struct entry *corpus_add(struct corpus *corpus, struct input input, uint32_t parent,
                         const struct run *run, enum speed speed)
{
    struct campaign_stats *stats = corpus->stats;
    struct entry *entry = allocate(1, sizeof *entry);
    *entry = (struct entry){
        .id = (uint32_t)corpus->count,
        .parent = parent,
        .speed = speed,
        .data = duplicate(input.data, input.size),
        .size = input.size,
        .depth = parent == NO_ENTRY ? 1 : corpus->entries[parent]->depth + 1,
        .handicap = stats->cycles,
    };
    if (parent != NO_ENTRY)
        entry->changes = changes_between(entry_input(corpus->entries[parent]), input);
    RESERVE(corpus->entries, corpus->capacity, corpus->count + 1);
    corpus->entries[corpus->count++] = entry;
    corpus_measure(corpus, entry, run);

    if (entry->depth > stats->max_depth)
        stats->max_depth = entry->depth;
    stats->corpus_count++;
    stats->pending_total++;
    return entry;
}

static void favour(struct campaign_stats *stats, struct entry *entry)
{
    entry->favoured = true;
    stats->corpus_favoured++;
    stats->pending_favoured += entry->rounds == 0;
}

void corpus_protect(struct corpus *corpus, struct entry *entry, uint8_t *odds,
                    uint32_t protected_bytes)
{
    entry->analysed = true;
    entry->odds = odds;
    entry->protected_bytes = protected_bytes;
    corpus->stats->entries_analysed++;
    corpus->stats->bytes_analysed += entry->size;
    corpus->stats->bytes_protected += protected_bytes;
}

void corpus_cull(struct corpus *corpus)
{
    if (!corpus->champions_changed)
        return;
    corpus->champions_changed = false;

    struct campaign_stats *stats = corpus->stats;
    stats->corpus_favoured = stats->pending_favoured = 0;
    for (size_t i = 0; i < corpus->count; i++)
        corpus->entries[i]->favoured = false;

    bool *covered = allocate(corpus->champion_capacity, sizeof *covered);
    for (size_t id = 0; id < corpus->champion_capacity; id++) {
        struct entry *champion = corpus->champions[id];
        if (!champion || covered[id] || champion->favoured)
            continue;
        for (uint32_t i = 0; i < champion->edge_count; i++)
            covered[champion->edges[i]] = true;
        favour(stats, champion);
    }
    free(covered);
    for (size_t i = 0; i < corpus->count; i++)
        if (corpus->entries[i]->records > 0 && !corpus->entries[i]->favoured &&
            corpus->entries[i]->speed == SPEED_USUAL)
            favour(stats, corpus->entries[i]);
}

void corpus_finish_round(struct corpus *corpus, struct entry *entry)
{
    if (entry->rounds++ > 0)
        return;
    corpus->stats->pending_total--;
    corpus->stats->pending_favoured -= entry->favoured;
}

void corpus_close(struct corpus *corpus)
{
    for (size_t i = 0; i < corpus->count; i++) {
        struct entry *entry = corpus->entries[i];
        free(entry->data);
        free(entry->odds);
        free(entry->walk.block_matters);
        free(entry->edges);
        free(entry);
    }
    free(corpus->entries);
    free(corpus->champions);
    novelty_close(&corpus->coverage);
}
