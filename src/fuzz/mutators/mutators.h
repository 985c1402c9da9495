// The mutators.
#pragma once

#include "fuzz/host.h"

// Stacks 2^n operators, n between the two given.
struct mutator *stacking_mutator(uint32_t min_log2, uint32_t max_log2);

// Stacks up to so many operators that leave the size alone.
struct mutator *shallow_mutator(uint32_t max_depth);

// MOPT's: particle swarms learn how often to draw each operator.
struct mutator *swarm_mutator(uint32_t pilot_runs, uint32_t core_runs, uint64_t random_seed);

// The default host's: havoc and splice in one, which learns what pays on this target.
struct autodict;
struct mutator *adaptive_mutator(const struct autodict *autodict);

// Generates, splices and repeats subtrees of the entry's derivation tree.
struct mutator *grammar_mutator(const struct grammar *grammar);
