// The uses of undefined bits, as the runtime lists them for the fuzzer.
//
// Some programs make such uses on purpose, in every run. So a use neither ends its run nor keeps
// later ones off the list, and the one that is reported is the one that the fuzzer has met last.
#pragma once

#include "abi/limits.h"
#include "instrument/heapcheck/shared.h"

enum {
    MAX_USES = 256, // in one run, after which it is no longer followed
    MAX_SCANS = 16,
    KNOWN_USES = 1 << 14,
    KNOWN_USE_PROBES = 16,
};

#define NEVER_MET UINT32_MAX

struct use_report {
    struct heap_report fault;
    uint32_t use; // an enum undefined_use
    uint32_t key; // a hash of its place and its origin, and never 0
};

struct use_list {
    _Atomic uint32_t count; // of reports that are claimed, some perhaps for want of room
    uint32_t died_diverted; // the run ended where the guest would not have gone by itself
    struct use_report reports[MAX_USES];
};

struct uses {
    struct use_list start_up, runs[BATCH_MAX_INPUTS];

    // The places at which a conservative collector tests the words of the stack. These are no uses.
    _Atomic uint32_t scan_count;
    uint32_t scans[MAX_SCANS];

    // The fuzzer's to write.
    struct known_use {
        uint32_t key;
        uint32_t group; // of those that were first met in one run; these count up
    } known[KNOWN_USES];
};

FITS_CLIENT_MEMORY(definedness, struct uses);

static inline uint32_t use_list_count(const struct use_list *list)
{
    uint32_t count = list->count;
    return count < MAX_USES ? count : MAX_USES;
}

static inline bool uses_is_scan(const struct uses *uses, uint32_t place)
{
    for (uint32_t i = 0; i < uses->scan_count && i < MAX_SCANS; i++)
        if (uses->scans[i] == place)
            return true;
    return false;
}

// The entry that has this key, or else a free one for it; or NULL.
static inline struct known_use *uses_entry(struct uses *uses, uint32_t key)
{
    for (uint32_t i = 0; i < KNOWN_USE_PROBES; i++) {
        struct known_use *entry = &uses->known[(key + i) % KNOWN_USES];
        if (!entry->key || entry->key == key)
            return entry;
    }
    return NULL;
}

static inline uint32_t uses_group_of(struct uses *uses, uint32_t key)
{
    const struct known_use *entry = uses_entry(uses, key);
    return entry && entry->key ? entry->group : NEVER_MET;
}
