// One pass of the disassembler over all of a module's code, which notes what blocks are made from.
#pragma once

#include "model/cfg/cfg.h"
#include "model/cfg/functions.h"

// What is known of a byte of code.
enum code_mark {
    MARK_INSTRUCTION = 1 << 0, // one starts here
    MARK_PADDING = 1 << 1,     // it is of a kind that fills the space between functions
    MARK_TARGET = 1 << 2,      // something leads here
    MARK_FUNCTION = 1 << 3,    // it is called, or its address is taken
};

// An instruction that ends a block.
struct block_end {
    uint64_t address;
    uint64_t target; // if direct
    uint64_t slot;   // if through a pointer at a fixed address
    uint32_t first_case, case_count;
    enum block_exit exit;
};

struct sweep {
    uint64_t start, end;
    uint8_t *marks;              // for each byte from `start` to `end`
    struct block_end *transfers; // by address
    size_t transfer_count, transfer_capacity;
    uint64_t *cases;
    size_t case_count, case_capacity;
    uint64_t main; // what the entry point passes to the C library; or 0
};

// There must be at least one extent.
void sweep_open(struct sweep *sweep, const struct image *image, const struct extent_list *extents);
void sweep_close(struct sweep *sweep);
