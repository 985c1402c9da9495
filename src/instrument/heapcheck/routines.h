// Finds the functions that the heap checker has to know: the allocator's, which it stands in for,
// and the string routines, which it checks at their entry.
#pragma once

#include "base/map.h"
#include "instrument/heapcheck/shared.h"
#include "translate/space.h"

// A zeroed struct knows no module.
struct heap_routines {
    struct map by_address; // to the upper half of a query
    size_t loaded_seen;
    bool has_allocator;
};

void heap_routines_close(struct heap_routines *routines);

// Looks through the modules that have come since the last time.
void heap_routines_update(struct heap_routines *routines, const struct space *space);
// Whether one of them starts at `address`. The query has no place yet.
bool heap_routines_find(const struct heap_routines *routines, uint64_t address,
                        union heap_query *query);
