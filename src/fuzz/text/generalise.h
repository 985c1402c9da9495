// Grimoire's generalisation: finds the part of an entry that its new edges need. Unlike trimming,
// it lets the rest of the path change.
#pragma once

#include "fuzz/round.h"
#include "fuzz/text/fragments.h"

enum {
    MAX_WANTED_EDGES = 16
};

struct wanted_edges {
    uint32_t ids[MAX_WANTED_EDGES];
    uint32_t count;
};

// Shortens `text`, which is that of the round's entry, as far as its runs keep the edges. It
// also loses the words that are not `known`, where they are not needed.
bool generalise(struct round *round, const struct wanted_edges *wanted,
                const struct fragments *known, struct text *text, struct error *error);
