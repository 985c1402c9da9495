// The functions that a module reaches through its global offset table.
#pragma once

#include "base/map.h"
#include "model/image.h"

struct imported {
    const char *name;    // in the image
    uint64_t definition; // its address if the module itself has the function; or 0
    bool never_returns;  // it is one of the run-time's that do not: exit, abort, __cxa_throw...
};

struct imports {
    struct imported *items;
    size_t count, capacity;
    struct map by_slot;
};

void imports_open(struct imports *imports, const struct image *image);
void imports_close(struct imports *imports);

// What the loader puts in the slot at this address; or NULL.
const struct imported *imports_at(const struct imports *imports, uint64_t slot);
