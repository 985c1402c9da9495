// NEUZZ's three mutations. Each adds one mutant of the round's entry to the batch, or none if
// protection or a limit leaves it nothing to do.
#pragma once

#include "fuzz/neuzz/surrogate.h"

// The authors' figures.
enum {
    FIRST_GROUP = 2,      // bytes that are pushed together; each later group doubles the total
    RESIZED_BYTES = 1024, // the strongest, at each of which one block is cut and one inserted
};

// Moves each byte of the group by `distance` along its slope, as far as it goes. There is no mutant
// if a shorter distance would give the same.
void draft_push(struct round *round, const struct byte_gradient *group, uint32_t count,
                int distance);

void draft_cut(struct round *round, uint32_t at);

// The block is a copy of another part of the entry.
void draft_insertion(struct round *round, uint32_t at);
