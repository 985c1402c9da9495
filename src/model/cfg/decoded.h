// The instructions of a block with their operands, which the graph does not keep.
#pragma once

#include <Zydis/Zydis.h>

#include "model/cfg/cfg.h"

struct decoded {
    uint64_t address;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

// False at the end of the block.
bool decode_in_block(struct decoded *out, const struct cfg *cfg, const struct cfg_block *block,
                     uint64_t address);

static inline uint64_t decoded_end(const struct decoded *decoded)
{
    return decoded->address + decoded->instruction.length;
}

// The address in the image that an operand names, or 0. In a file that is not relocatable, any
// number that could be one is taken for one.
uint64_t operand_address(const struct decoded *decoded, const ZydisDecodedOperand *operand,
                         const struct image *image);

// The address that the instruction puts in a register or a variable, or 0.
uint64_t loaded_address(const struct decoded *decoded, const struct image *image);

// The constant string of printable ASCII at this address; or NULL.
const char *string_at(const struct cfg *cfg, uint64_t address);
