// Entries that are too slow for the host's schedule take turns here, one stage at a time, within a
// budget of their own.
#pragma once

#include "fuzz/round.h"

// A zeroed struct has none.
struct slow_entries {
    struct slow_entry *items;
    size_t count, capacity;
    uint64_t spent;         // effort, as it really was
    uint32_t discoveries;   // of the corpus, when they last rose
    uint64_t discovered_at; // an effort
};

void slow_entries_add(struct slow_entries *slow, struct entry *entry);
// Gives one of the selected context a turn, if the budget allows. `round` lacks only its entry.
bool slow_entries_fuzz(struct slow_entries *slow, struct round round, struct error *error);
void slow_entries_close(struct slow_entries *slow);
