#include "translate/jump_table.h"

#include "abi/shared.h"

enum {
    MAX_DISTANCE = 10, // in instructions, from the load to the jump
};

// Whether the code at `address` jumps to what one of the registers holds, or to a sum with it.
static bool jumps_by(const struct space *space, uint64_t address, unsigned registers)
{
    struct instruction later;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    for (int i = 0; i < MAX_DISTANCE && instruction_fetch(&later, space, address); i++) {
        instruction_operands(&later, operands);
        if (later.flow != FLOW_ON)
            return later.flow == FLOW_INDIRECT_JUMP && operand_bit(&operands[0]) & registers;
        if (later.decoded.mnemonic == ZYDIS_MNEMONIC_ADD && operand_bit(&operands[1]) & registers)
            registers |= operand_bit(&operands[0]);
        address = later.next;
    }
    return false;
}

unsigned jump_table_index(const struct space *space, const struct instruction *instruction)
{
    ZydisMnemonic name = instruction->decoded.mnemonic;
    bool jumps = instruction->flow == FLOW_INDIRECT_JUMP;
    bool loads = name == ZYDIS_MNEMONIC_MOVSXD || name == ZYDIS_MNEMONIC_MOV;
    if ((!jumps && !loads) || !(instruction->decoded.attributes & ZYDIS_ATTRIB_HAS_SIB))
        return NO_REGISTER;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    instruction_operands(instruction, operands);
    const ZydisDecodedOperand *entry = &operands[jumps ? 0 : 1];
    bool is_table = entry->type == ZYDIS_OPERAND_TYPE_MEMORY &&
                    entry->mem.scale == (name == ZYDIS_MNEMONIC_MOVSXD ? 4 : 8) &&
                    (jumps || jumps_by(space, instruction->next, operand_bit(&operands[0])));
    return is_table ? register_number(entry->mem.index) : NO_REGISTER;
}
