// The values that a run compared, switched on and allocated, in traced modules.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi/limits.h" // OPERAND_MAX_BYTES and OPERANDS_PER_SITE

enum operand_kind {
    OPERANDS_INTEGER, // two little-endian numbers of 1, 2, 4 or 8 bytes
    OPERANDS_SWITCH,  // `left` is the index into a jump table; `right` its highest, or 0 if unknown
    OPERANDS_MEMORY,  // the arguments of memcmp or its kin
    OPERANDS_STRING,  // those of strcmp or its kin, each without its NUL
    OPERANDS_FLOAT,   // two floats or two doubles
    OPERANDS_ALLOCATION, // `left` is the size asked for, in 8 bytes; there is no `right`
};

// A constant is always put on the right. `test a, b` counts as a comparison of `a & b` with zero.
// An allocation's last turn holds the sum of its own size and those of all later turns.
struct operands {
    uint32_t site;    // a dense id for the instruction or the call, kept for the executor's life
    uint32_t turn;    // how often this run had been there before; less than OPERANDS_PER_SITE
    uint8_t kind;     // enum operand_kind
    bool constant;    // `right` is an immediate, or lies in a module's read-only data
    bool one_sided;   // a branch follows, and no run of the executor has seen it go both ways
    bool guessed;     // an unknown function is only taken for memcmp or strcmp, by its arguments
    bool wide;        // the sides consist of wchar_t
    uint16_t skipped; // bytes at the start of a long string or block, which were equal
    uint8_t left_size, right_size;
    uint8_t left[OPERAND_MAX_BYTES], right[OPERAND_MAX_BYTES];
};

// The sites whose operands are wanted. With none listed, all are.
struct site_list {
    const uint32_t *ids;
    size_t count;
    uint32_t skipped_turns; // of a lone site that compares numbers: its turn 0 comes after these
};

#define ALL_SITES ((struct site_list){0})

// In the order of execution, from the snapshot on.
struct operand_log {
    const struct operands *items;
    size_t count;
};
