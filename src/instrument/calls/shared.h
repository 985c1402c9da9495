// Where the target records the first call of each function, from its start to the end of its first
// run.
#pragma once

#include "abi/clients.h"
#include "exec/observed_calls.h"

enum {
    MAX_WATCHED_FUNCTIONS = 1 << 15, // a large program runs a third as many
    // Translated code leaves the cache with this in GS_TARGET, or with the id of a function.
    ABOUT_TO_RETURN = MAX_WATCHED_FUNCTIONS,
};

// How much has happened so far.
struct call_totals {
    uint32_t events; // first calls, and returns from them
    uint32_t edges;
    uint32_t opens, reads; // of the input
};

struct first_call {
    struct call_totals entered, left; // zero until then
    uint64_t stack, return_address;
    uint8_t arguments[OBSERVED_ARGUMENTS];
    uint16_t outer; // what `innermost` was before it
};

struct call_map {
    struct call_totals totals;
    uint16_t innermost; // one more than the id of the last call that has yet to return; or 0
    struct first_call records[MAX_WATCHED_FUNCTIONS];
};

FITS_CLIENT_MEMORY(calls, struct call_map);
_Static_assert(MAX_WATCHED_FUNCTIONS <= UINT16_MAX, "`innermost` holds any id");
