// The pieces of AFL's scheduler, which the schedulers of its descendants are built on.
#pragma once

#include "fuzz/host.h"

enum {
    MAX_ENERGY = 16 * BASE_ENERGY // AFL's cap
};

// Draws whether an entry whose turn it is gets a round. Favoured ones mostly do.
bool afl_visits(const struct corpus *corpus, const struct entry *entry, struct random *random);

// Counts a pass through the queue, which had `count_at_start` entries when the pass began.
void afl_finish_cycle(struct corpus *corpus, size_t count_at_start);

// For a scheduler that draws its entries: a cycle has as many draws as the queue has entries.
void afl_count_draw(struct corpus *corpus);

// The order of the queue.
uint64_t afl_order(const struct scheduler *self, const struct entry *entry);

// The performance score, uncapped: BASE_ENERGY for an average entry. It pays off some of the
// handicap that `afl`, the part of an AFL scheduler, keeps.
double afl_score(struct part *afl, const struct corpus *corpus, struct entry *entry);

// A score as energy, from 1 to MAX_ENERGY.
uint32_t afl_energy(double score);
