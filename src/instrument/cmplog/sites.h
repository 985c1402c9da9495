// The instructions and calls whose operands are captured, and how to read their records. Unlike the
// cache, the table is never emptied, so a site keeps its id.
#pragma once

#include <stdbool.h>

#include "base/map.h"

enum site_form {
    // These write a value_record.
    SITE_COMPARE,
    SITE_TEST, // compares the AND of its operands with zero
    SITE_FLOAT,
    SITE_SWITCH,
    SITE_ALLOCATION,
    SITE_VECTOR, // compares 16 bytes with those at the address `constant`
    // These write a bytes_record.
    SITE_MEMORY,
    SITE_STRING,
    SITE_GUESS, // a call of an unknown function, whose result decides something
};

struct site {
    enum site_form form;
    uint8_t width;                   // bytes of an integer, or of the elements that a length counts
    uint8_t left_shift, right_shift; // 8 for ah and its kin
    bool immediate;                  // `constant` is the right operand, which is not recorded
    bool has_constant;               // an operand that equals `constant` comes from the code
    bool has_length; // a SITE_GUESS has just been given a constant as its third argument
    bool wide;       // it compares wchar_t
    bool went_both_ways;
    uint64_t constant;      // for a switch, its highest index
    uint32_t passed, taken; // the slots of the branch that follows, or NO_SLOT
};

// A zeroed struct has no sites.
struct sites {
    struct site *items;
    size_t count, capacity;
    struct map by_address;
};

void sites_close(struct sites *sites);

// Describes the site at a guest address, perhaps anew, and gives its id. False if there is no room.
bool sites_put(struct sites *sites, uint64_t address, struct site site, uint32_t *id);
