// Which function of one build is which of another, even if both are stripped.
#pragma once

#include "model/cfg/fingerprint.h"

#define NO_FUNCTION UINT32_MAX

// One of the two builds.
struct matched_build {
    const struct cfg *cfg;
    struct fingerprint *functions, *blocks;
    uint32_t *partners; // by function: the same one in the other build; or NO_FUNCTION
};

struct matching {
    struct matched_build older, newer;
};

// Pairs functions by their names, their fingerprints, their callers, the blocks that they share,
// and last by their neighbours. The graphs must outlive the matching.
void matching_open(struct matching *matching, const struct cfg *older, const struct cfg *newer);
void matching_close(struct matching *matching);
