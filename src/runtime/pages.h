// Puts the guest's memory back as it was at the snapshot.
//
// A worker shares every page with the fork server until it writes to it. So a page that the kernel
// calls exclusive is one that some run has dirtied, by its own stores or through a system call.
// The set of those is searched for only after a page fault. Each run compares them all, so those
// that runs no longer use are given back.
#pragma once

#include "runtime/bare.h"

// Bytes of writable memory past which even one search takes too long: a sanitizer's shadow, say.
#define MAX_WATCHED_BYTES (64 * GIB)

_Static_assert(2 * MAX_WATCHED_BYTES <= SNAPSHOT_STORE_END - SNAPSHOT_STORE,
               "with their addresses");

enum {
    MAX_WATCHED_RANGES = 2048,
    // Searching costs time even where nothing is, so a stretch of untouched memory this long is not
    // searched but thrown away. Its edges, into which stacks and heaps grow, are still watched.
    VACANT_BYTES = 2 << 20,
    VACANT_MARGIN_BYTES = 512 << 10,
    MAX_SEARCHED_VACANT_BYTES = 64 << 20,
    SEARCHES_PER_VACANT_SEARCH = 8,
    // Copying this many (16 MiB) costs more than a fork, so the worker is better replaced.
    MAX_DIRTY_PAGES = 4096,
    // A page that this many runs have left alone has cost as much as a fault would.
    IDLE_RUNS = 24,
    FEW_PAGES = 4, // idle ones, which cost less than asking about faults does
    // Comparisons of idle pages: those that pay for a search, after which such pages are dropped;
    // and those that pay for some forks. Only a new worker sheds a page that the snapshot has.
    DROP_WASTE = 1 << 11,
    RETIRE_WASTE = 1 << 19,
};

struct dirty_page {
    uint64_t address;
    const uint8_t *original; // NULL for zeros
    uint32_t chunks;         // a bit for each sixteenth of that which is not all zeros
    uint8_t idle_runs;
    bool is_closed; // see pages_note_protection
};

struct pages {
    // Taken by the fork server.
    bool usable;
    struct watched_range {
        struct range range;
        bool from_file;
        bool grows;               // the stack, the heap or a later one: most new pages are there
        bool is_later;            // opened since the snapshot
    } ranges[MAX_WATCHED_RANGES]; // the private, writable mappings
    size_t range_count;
    uint64_t heap_end; // where the one starts that the heap has grown by
    struct range vacant[64];
    size_t vacant_count;
    const uint64_t *addresses; // of the pages that are not all zero, in rising order
    const uint8_t *contents;   // a page for each of those, read-only
    size_t saved_count;

    // Kept by each worker.
    long pagemap;
    long faults; // at the last search
    size_t full_searches;
    size_t found;                                        // pages, since then
    struct dirty_page lists[2][MAX_DIRTY_PAGES], *dirty; // one of the two, in rising order
    size_t dirty_count;
    size_t waste[2];    // on pages with an original, and on the others
    uint64_t calm_runs; // since the last fault
};

// In the fork server.
void pages_save(struct pages *pages, uint64_t heap_end);
// In a new worker.
void pages_watch(struct pages *pages);
// Puts back the pages that are known to be dirty, except for `closed` ones. False if the worker had
// better be replaced.
bool pages_restore(struct pages *pages, struct range closed);

enum page_news {
    PAGES_SAME,
    PAGES_NEW, // there have been faults, so pages_restore may have missed some
    PAGES_TOO_MANY,
};

// Adds those that runs have dirtied since the last call. The heap is mapped up to `heap_end`.
enum page_news pages_update(struct pages *pages, uint64_t heap_end);

// In the middle of a run.

// Adds the dirty pages of a range. False if they cannot be known.
bool pages_find(struct pages *pages, struct range range);
// Fills anonymous memory with zeros, touching only the pages that may hold more. Likewise.
bool pages_zero(struct pages *pages, struct range range);
// For addresses that held nothing at the snapshot. They are searched once they have been writable.
// While they are not, they are not restored, so their dirty pages must be known.
void pages_note_protection(struct pages *pages, struct range range, bool is_writable);
