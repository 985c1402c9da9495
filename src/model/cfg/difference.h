// The code of a build that an older one lacks, or has in another form.
#pragma once

#include "model/cfg/cfg.h"

struct difference {
    uint32_t functions; // that are changed or new
    uint32_t total;     // in the newer build
    uint32_t paired;    // of those, with a function of the older one
    uint32_t displaced; // left out, for differing only in registers, offsets or line numbers
};

// Sets `changed`, by block of the newer graph, and clears none of it. Where code was only taken
// out, the blocks on either side of it count.
struct difference difference_find(const struct cfg *older, const struct cfg *newer, bool *changed);
