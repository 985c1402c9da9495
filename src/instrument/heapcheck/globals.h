// Tells the runtime where a module's globals end, as far as its symbols say.
#pragma once

#include "instrument/heapcheck/shared.h"
#include "translate/space.h"

// A zeroed struct with `shared` set knows none.
struct heap_globals {
    struct heap_shared *shared;
    uint32_t count; // ours to trust
    bool has_marks; // in the filters
};

void heap_globals_add(struct heap_globals *globals, const struct loaded_module *loaded);
void heap_globals_forget(struct heap_globals *globals);
