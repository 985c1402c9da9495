// Causes, joined into bugs wherever they share a mark. The order in which they come does not
// matter.
#pragma once

#include "base/map.h"
#include "triage/diagnosis.h"

// A zeroed struct has none.
struct causes {
    struct map nodes;  // from a mark to its index in `parents`
    uint32_t *parents; // a forest with a tree for each bug
    size_t capacity;
    uint32_t bug_count;
};

void causes_add(struct causes *causes, const struct cause *cause);
void causes_close(struct causes *causes);

// For a cause that was added: a number that is the same for all of one bug, until the next is
// added.
uint32_t causes_bug(const struct causes *causes, const struct cause *cause);

// Whether any cause that was added shares a mark with this one.
bool causes_include(const struct causes *causes, const struct cause *cause);

bool cause_shares_mark(const struct cause *a, const struct cause *b);
