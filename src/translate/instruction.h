// A guest instruction, decoded by Zydis and sorted by what the translator must do with it.
#pragma once

#include <Zydis/Zydis.h>

#include "translate/space.h"

enum control_flow {
    FLOW_ON,          // to the next instruction
    FLOW_FAULT,       // nowhere: ud2 and hlt
    FLOW_INVALID,     // bytes that are no instruction that we know
    FLOW_UNSUPPORTED, // far transfers, 32-bit system calls, and whatever uses %gs
    FLOW_CONDITIONAL, // jcc, loop and jrcxz
    FLOW_JUMP,
    FLOW_CALL,
    FLOW_INDIRECT_JUMP,
    FLOW_INDIRECT_CALL,
    FLOW_RETURN,
    FLOW_SYSCALL,
    FLOW_TRANSACTION, // xbegin
};

struct instruction {
    enum control_flow flow;
    uint64_t address, next;
    uint64_t target; // of a direct branch
    const uint8_t *bytes;
    size_t available; // how many of those may be read
    ZydisDecodedInstruction decoded;
    ZydisDecoderContext context;
};

void instruction_decode(struct instruction *instruction, uint64_t address, const uint8_t *bytes,
                        size_t size);
// Decodes the instruction at `address`. False unless that is a valid one in a module's code.
bool instruction_fetch(struct instruction *instruction, const struct space *space,
                       uint64_t address);
// Gives all its operands, the visible ones first; the rest of the array is zeroed.
void instruction_operands(const struct instruction *instruction,
                          ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT]);
// The encoding of the general register that holds `name`, or NO_REGISTER.
unsigned register_number(ZydisRegister name);
// A bit for that encoding, or 0.
unsigned register_bit(ZydisRegister name);
// The same of an operand that is a general register.
unsigned operand_register(const ZydisDecodedOperand *operand);
unsigned operand_bit(const ZydisDecodedOperand *operand);

// Whether it has a rip-relative operand, and if so the address that it names.
bool instruction_names_address(const struct instruction *instruction, uint64_t *address);
// Whether it is an indirect branch through a global pointer, such as a GOT entry; and its address.
bool instruction_branches_by_global(const struct instruction *instruction, uint64_t *pointer);
// Whether it stores to [rsp], as code does that uses `ret` for a jump.
bool instruction_writes_stack_top(const struct instruction *instruction);
// Whether it only names its operand in memory, as a nop or a prefetch does.
bool instruction_moves_no_data(const struct instruction *instruction);
// A bit, by encoding, for each general register that it reads or writes.
unsigned instruction_registers(const struct instruction *instruction);
