#include "translate/instruction.h"

#include <string.h>

#include "abi/shared.h"

static ZydisDecoder long_mode_decoder(void)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return decoder;
}

static enum control_flow flow_of(const ZydisDecodedInstruction *decoded)
{
    if (decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
        (decoded->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS))
        return FLOW_UNSUPPORTED;

    bool direct = decoded->raw.imm[0].is_relative;
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
        return direct ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
    case ZYDIS_MNEMONIC_CALL:
        return direct ? FLOW_CALL : FLOW_INDIRECT_CALL;
    case ZYDIS_MNEMONIC_RET:
        return FLOW_RETURN;
    case ZYDIS_MNEMONIC_SYSCALL:
        return FLOW_SYSCALL;
    case ZYDIS_MNEMONIC_XBEGIN:
        return FLOW_TRANSACTION;
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
        return FLOW_FAULT;
    case ZYDIS_MNEMONIC_INT:
        return decoded->raw.imm[0].value.u == 0x80 ? FLOW_UNSUPPORTED : FLOW_ON;
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_SYSENTER:
    case ZYDIS_MNEMONIC_RDGSBASE:
    case ZYDIS_MNEMONIC_WRGSBASE:
        return FLOW_UNSUPPORTED;
    default:
        if (!direct)
            return FLOW_ON;
        // Xeon Phi's mask branches are the only relative ones with another encoding.
        return decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY ? FLOW_CONDITIONAL
                                                                      : FLOW_INVALID;
    }
}

void instruction_decode(struct instruction *instruction, uint64_t address, const uint8_t *bytes,
                        size_t size)
{
    ZydisDecoder decoder = long_mode_decoder();
    ZydisDecodedInstruction *decoded = &instruction->decoded;
    bool valid = ZYAN_SUCCESS(
        ZydisDecoderDecodeInstruction(&decoder, &instruction->context, bytes, size, decoded));
    instruction->flow = valid ? flow_of(decoded) : FLOW_INVALID;
    instruction->address = address;
    instruction->next = address + (valid ? decoded->length : 1);
    instruction->target = valid ? instruction->next + decoded->raw.imm[0].value.u : 0;
    instruction->bytes = bytes;
    instruction->available = size;
}

bool instruction_fetch(struct instruction *instruction, const struct space *space, uint64_t address)
{
    size_t size;
    const uint8_t *bytes = space_code(space, address, &size);
    if (bytes)
        instruction_decode(instruction, address, bytes, size);
    return bytes && instruction->flow != FLOW_INVALID;
}

void instruction_operands(const struct instruction *instruction,
                          ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT])
{
    ZydisDecoder decoder = long_mode_decoder();
    memset(operands, 0, ZYDIS_MAX_OPERAND_COUNT * sizeof *operands);
    ZydisDecoderDecodeOperands(&decoder, &instruction->context, &instruction->decoded, operands,
                               instruction->decoded.operand_count);
}

bool instruction_names_address(const struct instruction *instruction, uint64_t *address)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    *address = instruction->next + (uint64_t)decoded->raw.disp.value;
    return (decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM) && decoded->raw.modrm.mod == 0 &&
           decoded->raw.modrm.rm == 5 && decoded->raw.disp.size == 32;
}

bool instruction_branches_by_global(const struct instruction *instruction, uint64_t *pointer)
{
    return (instruction->flow == FLOW_INDIRECT_JUMP || instruction->flow == FLOW_INDIRECT_CALL) &&
           instruction_names_address(instruction, pointer) &&
           !(instruction->decoded.attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS);
}

bool instruction_writes_stack_top(const struct instruction *instruction)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    if (decoded->mnemonic == ZYDIS_MNEMONIC_PUSH)
        return true;
    return (decoded->attributes & ZYDIS_ATTRIB_HAS_SIB) && decoded->raw.modrm.mod == 0 &&
           decoded->raw.sib.base == 4 && !decoded->raw.rex.B;
}

bool instruction_moves_no_data(const struct instruction *instruction)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
    case ZYDIS_CATEGORY_PREFETCH:
    case ZYDIS_CATEGORY_PREFETCHWT1:
    case ZYDIS_CATEGORY_CLFLUSHOPT:
    case ZYDIS_CATEGORY_CLWB:
    case ZYDIS_CATEGORY_CLDEMOTE:
    case ZYDIS_CATEGORY_MPX:
        return true;
    default:
        return decoded->mnemonic == ZYDIS_MNEMONIC_CLFLUSH;
    }
}

unsigned register_number(ZydisRegister name)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    bool general = whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15;
    return general ? whole - ZYDIS_REGISTER_RAX : NO_REGISTER;
}

unsigned register_bit(ZydisRegister name)
{
    unsigned number = register_number(name);
    return number == NO_REGISTER ? 0 : 1U << number;
}

unsigned operand_register(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? register_number(operand->reg.value)
                                                        : NO_REGISTER;
}

unsigned operand_bit(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? register_bit(operand->reg.value) : 0;
}

unsigned instruction_registers(const struct instruction *instruction)
{
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    uint8_t count = instruction->decoded.operand_count;
    instruction_operands(instruction, operands);
    unsigned used = 0;
    for (const ZydisDecodedOperand *operand = operands; operand < operands + count; operand++) {
        used |= operand_bit(operand);
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            used |= register_bit(operand->mem.base) | register_bit(operand->mem.index);
    }
    return used;
}
