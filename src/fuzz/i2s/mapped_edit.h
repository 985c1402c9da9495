// The solver's edits of an entry that has a field map, which keep its relations true.
#pragma once

#include "fuzz/i2s/goals.h"

// Offers a goal that has not been located the lengths of which a side could have been made. A
// program may round a length before it compares it, and test runs then cannot follow it.
void guess_by_map(const struct entry *entry, struct goal *goal);

// The way that keeps the structure whole, where a plain overwrite would not; or EDIT_PLAINLY.
enum edit_way edit_way_by_map(const struct entry *entry, const struct edit *edit);

// Edits a copy of the entry whose map is a copy too. False if the map forbids it, and then the
// bytes may be half edited.
bool edit_mapped(struct mapped_input *input, const struct edit *edit);
