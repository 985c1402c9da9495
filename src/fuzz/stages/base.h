// What havoc's mutants are made from: an entry, or its cross with another.
#pragma once

#include "fuzz/round.h"

struct base {
    uint8_t *data, *protection;
    uint32_t size;
    uint32_t partner; // or NO_ENTRY
};

struct base base_of(const struct entry *entry);

// Crosses the round's entry with one drawn at random. False if the two are too much alike.
bool base_cross(struct base *base, struct round *round);
void base_close(struct base *base);

// What the mutants of one batch have in common.
struct mutant base_mutant(const struct base *base, struct round *round);

// Makes the mutant a copy of the base, as the batch's next draft. It keeps its protection in
// `protection`, which has room for any input; with NULL it has none.
void base_draft(const struct base *base, struct batch *batch, struct mutant *mutant,
                uint8_t *protection);
