#include "fuzz/corpus.h"

#include <stdlib.h>

#include "base/memory.h"
#include "coverage/bucket.h"
#include "fuzz/entry_fields.h"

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

static bool beats(const struct entry *entry, const struct entry *best)
{
    if (commonness(entry) != commonness(best))
        return commonness(entry) < commonness(best);
    return burden(entry) < burden(best);
}

static void drop_idle_edges(struct entry *entry)
{
    if (entry->top_rated_edges > 0)
        return;
    free(entry->edges);
    entry->edges = NULL;
}

static void challenge(struct corpus *corpus, struct entry *entry, uint32_t id)
{
    RESERVE(corpus->top_rated, corpus->top_rated_capacity, (size_t)id + 1);
    struct entry *best = corpus->top_rated[id];
    if (best && !beats(entry, best))
        return;
    if (best) {
        best->top_rated_edges--;
        drop_idle_edges(best);
    }
    corpus->top_rated[id] = entry;
    corpus->top_rated_changed = true;
    entry->top_rated_edges++;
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

static void evict_mapped_entries(const struct corpus *corpus)
{
    bool has_had_large = corpus->extra_length > 0;
    for (size_t i = 0; has_had_large && i < corpus->count; i++)
        entry_memory_evict(corpus->entries[i]->data, corpus->entries[i]->allotment);
}

struct entry *corpus_add(struct corpus *corpus, struct input input, uint32_t parent,
                         const struct run *run, enum speed speed)
{
    struct fuzzer_stats *stats = corpus->stats;
    struct entry *entry = allocate(1, sizeof *entry);
    *entry = (struct entry){
        .id = (uint32_t)corpus->count,
        .parent = parent,
        .speed = speed,
        .size = input.size,
        .depth = parent == NO_ENTRY ? 1 : corpus->entries[parent]->depth + 1,
        .cycle = stats->cycles,
    };
    evict_mapped_entries(corpus);
    entry->data = entry_memory_copy(&corpus->memory, input, &entry->allotment);
    if (input.size > USUAL_MAX_SIZE + corpus->extra_length)
        corpus->extra_length = input.size;
    RESERVE(corpus->entries, corpus->capacity, corpus->count + 1);
    corpus->entries[corpus->count++] = entry;
    corpus_measure(corpus, entry, run);

    if (entry->depth > stats->max_depth)
        stats->max_depth = entry->depth;
    stats->corpus_count++;
    stats->pending_total++;
    return entry;
}

static void favour(struct fuzzer_stats *stats, struct entry *entry)
{
    entry->favoured = true;
    stats->corpus_favoured++;
    stats->pending_favoured += entry->rounds == 0;
}

void corpus_protect(struct corpus *corpus, struct entry *entry, uint8_t *protection,
                    uint32_t protected_bytes)
{
    entry->analysed = true;
    entry->protection = protection;
    entry->protected_bytes = protected_bytes;
    corpus->stats->entries_analysed++;
    corpus->stats->bytes_analysed += entry->size;
    corpus->stats->bytes_protected += protected_bytes;
}

void corpus_cull(struct corpus *corpus)
{
    if (!corpus->top_rated_changed)
        return;
    corpus->top_rated_changed = false;

    struct fuzzer_stats *stats = corpus->stats;
    stats->corpus_favoured = stats->pending_favoured = 0;
    for (size_t i = 0; i < corpus->count; i++)
        corpus->entries[i]->favoured = false;

    bool *covered = allocate(corpus->top_rated_capacity, sizeof *covered);
    for (size_t id = 0; id < corpus->top_rated_capacity; id++) {
        struct entry *best = corpus->top_rated[id];
        if (!best || covered[id] || best->favoured)
            continue;
        for (uint32_t i = 0; i < best->edge_count; i++)
            covered[best->edges[i]] = true;
        favour(stats, best);
    }
    free(covered);
    for (size_t i = 0; i < corpus->count; i++)
        if (corpus->entries[i]->records > 0 && !corpus->entries[i]->favoured &&
            corpus->entries[i]->speed == SPEED_USUAL)
            favour(stats, corpus->entries[i]);
}

void corpus_finish_round(struct corpus *corpus, struct entry *entry)
{
    evict_mapped_entries(corpus);
    if (entry->rounds++ > 0)
        return;
    corpus->stats->pending_total--;
    corpus->stats->pending_favoured -= entry->favoured;
}

void corpus_close(struct corpus *corpus)
{
    for (size_t i = 0; i < corpus->count; i++) {
        struct entry *entry = corpus->entries[i];
        entry_memory_free(&corpus->memory, entry->data, entry->allotment);
        entry_drop_fields(entry);
        free(entry->protection);
        free(entry->edges);
        free(entry);
    }
    free(corpus->entries);
    free(corpus->top_rated);
    novelty_close(&corpus->coverage);
}
