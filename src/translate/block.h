// A block: guest instructions that run one after another, decoded, with their liveness.
//
// Liveness covers the flags alone. A handler for a fault may use any register, so none is ever
// free.
#pragma once

#include "translate/instruction.h"

enum {
    BLOCK_INSTRUCTIONS = 32, // a longer stretch is several blocks

    FLAGS_OF_INC = ZYDIS_CPUFLAG_OF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_AF |
                   ZYDIS_CPUFLAG_PF,
    FLAGS_OF_CMP = FLAGS_OF_INC | ZYDIS_CPUFLAG_CF,
};

struct block {
    struct instruction instructions[BLOCK_INSTRUCTIONS];
    unsigned live_flags[BLOCK_INSTRUCTIONS]; // before each: those of FLAGS_OF_CMP that may be read
    size_t count;
};

// Decodes at least one instruction and at most `limit`, up to the first that does not flow on.
void block_decode(struct block *block, const struct space *space, uint64_t address,
                  const uint8_t *bytes, size_t size, size_t limit);

// The same liveness at a successor, whether or not that has been decoded.

// Whether the code at `address` is sure to write each of `flags` before it reads it.
bool flags_are_dead(const struct space *space, uint64_t address, unsigned flags);
// Whether it is seen to read a flag that it has not written, or cannot be seen at all. Compilers
// pass no flags into a function or out of one, so only code that shows otherwise gets them there.
bool flags_may_pass(const struct space *space, uint64_t address);
