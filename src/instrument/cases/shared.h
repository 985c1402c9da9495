// Which entries of the target's jump tables have been used. Nothing is cleared between runs: code
// writes here only for an entry that is not known yet, and the fuzzer reads only after such a run.
#pragma once

#include <stdbool.h>

#include "abi/clients.h"

enum {
    MAX_TABLES = 2000, // later ones are not watched,
    MAX_CASES = 512,   // nor are higher indices
};

enum case_state {
    CASE_UNSEEN,
    CASE_HIT, // in the latest run
    CASE_KNOWN,
};

struct case_map {
    bool has_hit;
    uint8_t states[MAX_TABLES][MAX_CASES];
};

FITS_CLIENT_MEMORY(cases, struct case_map);
