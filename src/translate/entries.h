// The point at which each guest address may be entered. Nearly every instruction has one, so this
// table keeps only the index of the point, which holds the address.
#pragma once

#include "abi/shared.h"

// A zeroed struct is empty.
struct entries {
    uint32_t *slots; // some bits of the address's hash, above the index plus one; or 0
    size_t count, capacity;
};

const struct point *entries_find(const struct entries *entries, const struct point *points,
                                 uint64_t guest);

// Replaces any entry of the same guest address.
void entries_put(struct entries *entries, const struct point *points, uint32_t index);

void entries_close(struct entries *entries);
