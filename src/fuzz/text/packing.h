// Several mutants in one input. That pays where a run has a high fixed cost, and the target goes on
// after an error.
#pragma once

#include "fuzz/round.h"

enum {
    PACKED_MUTANTS = 8,
    MAX_PACKED_BYTES = 4096,
};

// Each mutant starts a new line. Set `origin`, and zero `count`.
struct pack {
    struct origin origin;
    uint32_t count, ends[PACKED_MUTANTS];
    uint8_t data[MAX_PACKED_BYTES];
};

// Leaves out a mutant with which it would exceed `max_size`. Returns whether it takes more.
bool pack_add(struct pack *pack, struct input mutant, uint32_t max_size);

// Adds it to the batch, unless it is too short.
void pack_draft(const struct pack *pack, struct round *round);

// In place of round_evaluate, for a batch of these packs. Only new edges count, since packing
// raises every hit count. A pack is queued only for those that none of its mutants has alone.
bool packs_evaluate(const struct pack *packs, struct round *round, struct error *error);
