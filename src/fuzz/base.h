// What random mutants are made from: an entry, or its cross with another.
#pragma once

#include "fuzz/round.h"

struct base {
    uint8_t *data, *protection;
    uint32_t size;
    uint32_t partner; // or NO_ENTRY
    bool ignores_protection;
    const struct field_map *fields; // for mutants to follow; or NULL
};

struct base base_of(const struct entry *entry);

// Crosses the round's entry with one drawn at random. False if the two are too much alike, or
// as sessions too long.
bool base_cross(struct base *base, struct round *round);
void base_close(struct base *base);
