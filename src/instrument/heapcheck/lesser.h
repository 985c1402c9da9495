// The faults that do not end a run, as the runtime lists them for the fuzzer.
//
// Some programs have one in every run, perhaps on purpose. So that it hides no other, a run is
// reported for the one that the fuzzer has known for the shortest time.
#pragma once

#include "abi/limits.h"
#include "instrument/heapcheck/report.h"

enum {
    MAX_LESSER_FAULTS = 256, // in one run
    KNOWN_FAULTS = 1 << 14,
    KNOWN_FAULT_PROBES = 16,
};

#define NEVER_MET UINT32_MAX

struct lesser_list {
    _Atomic uint32_t count; // of reports that are claimed, some perhaps for want of room
    uint32_t
        died_diverted; // where the last use has sent the guest, which would not have gone there
    struct heap_report reports[MAX_LESSER_FAULTS];
};

struct lesser_faults {
    struct lesser_list start_up, runs[BATCH_MAX_INPUTS];
    // The fuzzer's to write.
    struct known_fault {
        uint32_t key;
        uint32_t group; // of those that were first met in one run; these count up
    } known[KNOWN_FAULTS];
};

static inline uint32_t lesser_count(const struct lesser_list *list)
{
    uint32_t count = list->count;
    return count < MAX_LESSER_FAULTS ? count : MAX_LESSER_FAULTS;
}

// The entry that has this key, or else a free one for it; or NULL.
static inline struct known_fault *lesser_entry(struct lesser_faults *faults, uint32_t key)
{
    for (uint32_t i = 0; i < KNOWN_FAULT_PROBES; i++) {
        struct known_fault *entry = &faults->known[(key + i) % KNOWN_FAULTS];
        if (!entry->key || entry->key == key)
            return entry;
    }
    return NULL;
}

static inline uint32_t lesser_group(struct lesser_faults *faults, const struct heap_report *report)
{
    const struct known_fault *entry = lesser_entry(faults, report->key);
    return entry && entry->key ? entry->group : NEVER_MET;
}

// The first of the latest group; or NULL. Within it, a use of uninitialised memory gives way to any
// other fault, since it is the likeliest to be meant.
static inline const struct heap_report *lesser_choose(struct lesser_faults *faults,
                                                      const struct lesser_list *list)
{
    const struct heap_report *chosen = NULL;
    uint64_t best = 0;
    for (uint32_t i = 0; i < lesser_count(list); i++) {
        const struct heap_report *report = &list->reports[i];
        uint64_t rank = 2UL * lesser_group(faults, report) + (report->kind != HEAP_UNINITIALISED);
        if (report->written && rank > best) {
            best = rank;
            chosen = report;
        }
    }
    return chosen;
}
