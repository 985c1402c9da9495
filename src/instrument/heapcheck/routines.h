// Finds the functions that the heap checker has to know: the allocator's, which it stands in for,
// and the string routines, which it checks at their entry.
#pragma once

#include "base/map.h"
#include "exec/allocators.h"
#include "instrument/heapcheck/shared.h"
#include "translate/instruction.h"

// A zeroed struct with `named` set knows no module.
struct heap_routines {
    const struct named_allocators *named;
    struct map by_address;               // to the upper half of a query
    struct map memcpy_slots;             // in global offset tables
    const struct module *scans_by_words; // a static program whose routines do, unseen; or NULL
    bool has_allocator;
    bool has_operators;            // the C++ run-time is loaded
    bool has_own_operators;        // some module has a new or a delete besides
    size_t searched_for_operators; // modules
};

void heap_routines_close(struct heap_routines *routines);

void heap_routines_add(struct heap_routines *routines, const struct space *space,
                       const struct loaded_module *loaded);
// Whether one of them starts at `address`. The query has no place yet.
bool heap_routines_find(const struct heap_routines *routines, uint64_t address,
                        union heap_query *query);
// Whether the instruction goes to memcpy by that name.
bool heap_routines_enters_memcpy(const struct heap_routines *routines,
                                 const struct instruction *instruction);
// Whether each block can be told to come from malloc, new or new[].
bool heap_routines_pair_operators(struct heap_routines *routines, const struct space *space);
