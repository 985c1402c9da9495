// A module's control-flow graph, recovered from its file alone. Stripped files will do.
#pragma once

#include "model/cfg/imports.h"

#define NO_BLOCK UINT32_MAX

// How a block ends.
enum block_exit {
    EXIT_FALL,   // it runs into `next`, to which something else also leads
    EXIT_BRANCH, // to `target` or `next`
    EXIT_JUMP,   // to `target`, to one of its cases, or to somewhere unknown
    EXIT_CALL,   // of `target` if that is known, returning to `next` if it can return
    EXIT_RETURN,
    EXIT_STOP, // ud2, hlt, int3, or bytes that are no instruction
};

struct cfg_block {
    uint64_t address, last; // of its first and its last instruction
    uint32_t size;          // in bytes
    uint32_t instructions;
    uint32_t function;
    enum block_exit exit;
    uint32_t next, target;           // blocks; or NO_BLOCK
    uint32_t first_case, case_count; // its jump table, in the graph's `cases`
    const struct imported *import;   // that it calls or jumps to, even by way of a stub; or NULL
};

struct function {
    uint64_t address;
    const char *name; // its symbol, as it is in the file; or NULL
    uint32_t first_block, block_count;
    bool stubs;     // no function, but a procedure linkage table
    bool guessed;   // nothing in the file says where it ends
    bool jumped_to; // from another function, as the cold part of one is
    bool returns;   // for all we know
};

struct cfg {
    const struct image *image;
    struct cfg_block *blocks; // by address
    uint32_t block_count;
    struct function *functions; // likewise
    uint32_t function_count;
    uint32_t *cases;      // blocks, in the order of their tables; one may occur many times
    uint32_t entry, main; // the blocks at which a program starts; or NO_BLOCK
    struct imports imports;
};

// Disassembles all of the image's code, and fails only if there is too much. The image must
// outlive the graph. `name` is for the message.
bool cfg_open(struct cfg *cfg, const struct image *image, const char *name, struct error *error);
void cfg_close(struct cfg *cfg);

// The block that holds this address, or NO_BLOCK.
uint32_t cfg_block_at(const struct cfg *cfg, uint64_t address);
