// Recognises the ways in which compiled code compares, switches and allocates.
#pragma once

#include "instrument/cmplog/callees.h"

// What to capture ahead of one instruction.
struct idiom {
    struct site site;                // but for its slots
    ZydisDecodedOperand left, right; // of SITE_COMPARE, SITE_TEST and SITE_FLOAT
    union cmp_map_request request;   // of the other forms, but for the site
    struct {
        uint64_t address, next, target;
    } branch; // the conditional one that the result decides; or zeros
};

// A zeroed struct is ready for use.
struct idioms {
    struct callees callees;
    struct map bounds; // the instruction that reads a jump table to its highest index

    // What the instructions that lead straight to `next` have left in the registers, a bit for
    // each.
    uint64_t next;
    unsigned with_constant, with_canary;
    unsigned with_word; // the address of one in read-only data
    uint64_t constants[16];
};

void idioms_close(struct idioms *idioms);

// Wants to see a module's instructions in the order in which they are translated.
bool idioms_recognise(struct idioms *idioms, const struct space *space,
                      const struct instruction *instruction, struct idiom *idiom);
