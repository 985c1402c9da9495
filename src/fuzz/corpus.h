// The queue: every input worth mutating, what is known of each, and what they cover together.
#pragma once

#include "coverage/novelty.h"
#include "fuzz/entry_memory.h"
#include "fuzz/fuzzer.h"

// The host schedules only usual entries; see slow_entries.h for the others.
enum speed {
    SPEED_USUAL,
    SPEED_SLOW,   // it takes longer than the campaign's time-out
    SPEED_COSTLY, // it takes far more branches than any seed
};

// What the corpus and several parts need to know. A part keeps the rest itself: see part.h.
struct entry {
    uint32_t id;
    uint32_t parent;  // or NO_ENTRY
    uint32_t context; // as in struct target_control
    uint8_t *data;
    uint32_t size;
    struct allotment allotment; // of `data`
    uint8_t
        *protection; // for each byte, once `analysed` (truzz/protection.h); NULL protects nothing
    uint32_t protected_bytes;
    struct shared_fields *fields; // see entry_fields.h; or NULL

    uint64_t path;      // the hash of its edges and buckets
    uint64_t path_runs; // runs that took this path, if the host counts them; otherwise 0
    uint64_t cost;      // of one run, in branches: a stand-in for time that repeats
    uint64_t run_us;    // the time itself, roughly; 0 in a campaign that must repeat
    enum speed speed;
    uint32_t edge_count; // in its run
    uint32_t new_edges;  // those that no earlier entry had
    uint32_t nearness;   // higher the nearer those lead to changed code; 0 if they lead to none
    uint32_t depth;      // generations from a seed, which has 1
    uint64_t cycle;      // of the queue, when it was found

    uint32_t rank;   // the new edges of its last round; before the first, its own
    uint32_t rounds; // finished
    uint32_t stalls; // consecutive rounds that time-outs cut short
    bool favoured, analysed;
    bool had_threads;
    bool stays_whole;   // it is not trimmed
    bool from_twin;     // which ranks it, and solves its comparisons
    bool inherited;     // an earlier run saved it, and its file stays as it is
    uint64_t file_hash; // of an inherited one, by which a checkpoint knows it

    uint32_t records; // that it holds in a feedback other than coverage, which make it favoured
    uint32_t top_rated_edges; // edges for which it is the cheapest entry
    uint32_t *edges;          // its edge ids, held only while it is top-rated for some
};

// Where a scheduler that goes through the queue in order has got to.
struct cycle {
    size_t cursor, count_at_start;
};

// A zeroed struct with `stats` set is an empty corpus. Entries never move.
struct corpus {
    bool has_threads;       // in some entry's run
    struct entry **entries; // by id
    size_t count, capacity;
    struct entry_memory memory;
    struct cycle cycle;
    struct novelty coverage;
    uint64_t total_cost, total_edges; // over the entries
    uint32_t largest_seed;            // bytes
    uint32_t extra_length; // bytes by which mutants may exceed USUAL_MAX_SIZE; see lengths.h
    uint32_t discoveries;  // finds of our own that had new edges

    struct entry **top_rated; // by edge id: the cheapest entry that has the edge, or NULL
    size_t top_rated_capacity;
    bool top_rated_changed;

    struct fuzzer_stats *stats; // the corpus keeps its counts there
};

static inline struct input entry_input(const struct entry *entry)
{
    return (struct input){entry->data, entry->size};
}

// Whether the run exited, with the entry's edges in the entry's buckets.
bool takes_path_of(const struct entry *entry, const struct run *run);

// Copies the input in. `parent` is NO_ENTRY for a seed or an import.
struct entry *corpus_add(struct corpus *corpus, struct input input, uint32_t parent,
                         const struct run *run, enum speed speed);

// Takes an entry's path and cost from a new run of it, and lets it compete for its edges.
void corpus_measure(struct corpus *corpus, struct entry *entry, const struct run *run);

// Gives an entry the result of its byte analysis, and takes over `protection`.
void corpus_protect(struct corpus *corpus, struct entry *entry, uint8_t *protection,
                    uint32_t protected_bytes);

// Favours a small set of cheap entries that together cover every edge.
void corpus_cull(struct corpus *corpus);

void corpus_finish_round(struct corpus *corpus, struct entry *entry);
void corpus_close(struct corpus *corpus);
