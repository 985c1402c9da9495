// What a run's first call of each function had to do with the input.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "coverage/edge_table.h"

enum {
    OBSERVED_ARGUMENTS = 6 // those that are passed in registers
};

// What an argument's register held. A function may take fewer, so some are just left over.
enum holding {
    HOLDS_OTHER,
    HOLDS_BYTES,  // a pointer to the input, or to its first part
    HOLDS_STRING, // likewise, if that has no NUL but is followed by one
    HOLDS_SIZE,   // the length of the input, or of that part
    HOLDS_END,    // a pointer past its last byte
    HOLDS_PATH,
    HOLDS_DESCRIPTOR,
    HOLDS_STREAM, // a FILE * of glibc's
};

struct observed_call {
    struct location function;
    uint8_t arguments[OBSERVED_ARGUMENTS]; // enum holding
    bool opens_input;                      // before it returns
    bool reads_input;                      // likewise, from the first byte
    uint32_t edges;                        // after the snapshot, that no earlier code had hit
    uint32_t entered, left;                // in the order of such events, so calls nest
};

struct observed_calls {
    struct observed_call *items;
    size_t count, capacity;
};
