#include "translate/relocate.h"

#include <string.h>

// A rip-relative operand ignores the prefix's B bit, but a base register does not.
static bool extends_base(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->encoding) {
    case ZYDIS_INSTRUCTION_ENCODING_VEX:
        return decoded->raw.vex.size == 3 && !decoded->raw.vex.B;
    case ZYDIS_INSTRUCTION_ENCODING_XOP:
        return !decoded->raw.xop.B;
    case ZYDIS_INSTRUCTION_ENCODING_EVEX:
        return !decoded->raw.evex.B;
    default:
        return (decoded->attributes & ZYDIS_ATTRIB_HAS_REX) && decoded->raw.rex.B;
    }
}

unsigned relocate_borrows(const struct instruction *instruction)
{
    uint64_t address;
    if (!instruction_names_address(instruction, &address) || is_near(address))
        return NO_REGISTER;
    // rsp and r12 would need a SIB byte.
    unsigned taken = instruction_registers(instruction) | 1U << 4 | 1U << 12;
    unsigned reg = extends_base(&instruction->decoded) ? 8 : 0;
    while (taken & 1U << reg)
        reg++;
    return reg;
}

// An operand that is out of the cache's reach goes through a borrowed register:
//      mov   gs:[GS_SPILL], reg
//      mov   reg, address
//      insn  [reg + 0]
//      mov   reg, gs:[GS_SPILL]
void relocate_copy(struct emitter *out, const struct instruction *instruction)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    memcpy(bytes, instruction->bytes, decoded->length);
    unsigned reg = relocate_borrows(instruction);

    uint64_t address;
    if (instruction_names_address(instruction, &address)) {
        uint32_t displacement = (uint32_t)address - (out->at + decoded->length);
        if (reg != NO_REGISTER) {
            emit_save(out, GS_SPILL, reg);
            emit_constant(out, reg, address);
            bytes[decoded->raw.modrm.offset] =
                (uint8_t)(0x80 | decoded->raw.modrm.reg * 8U | reg % 8);
            displacement = 0;
        }
        memcpy(bytes + decoded->raw.disp.offset, &displacement, sizeof displacement);
    }
    emit_bytes(out, bytes, decoded->length);
    if (reg != NO_REGISTER)
        emit_load(out, reg, GS_SPILL);
}

// The branch's operand under another opcode, with `reg` in the ModRM byte and so many bytes to
// follow.
static void emit_with_operand(struct emitter *out, const struct instruction *instruction,
                              uint8_t opcode, unsigned reg, unsigned following)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    uint64_t address;
    bool relative = instruction_names_address(instruction, &address);
    if (relative && !is_near(address))
        emit_constant(out, RCX, address);
    if (decoded->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS)
        EMIT(out, 0x64);
    if (decoded->attributes & ZYDIS_ATTRIB_HAS_ADDRESSSIZE)
        EMIT(out, 0x67);

    if (relative && !is_near(address)) {
        EMIT(out, REX_W, opcode, (uint8_t)(reg << 3 | RCX));
    } else if (relative) {
        EMIT(out, REX_W, opcode, (uint8_t)(reg << 3 | 5));
        emit_link(out, (uint32_t)address - following);
    } else {
        size_t rest = decoded->raw.modrm.offset + 1U;
        EMIT(out, (uint8_t)(REX_W | decoded->raw.rex.X << 1 | decoded->raw.rex.B), opcode,
             (uint8_t)(decoded->raw.modrm.mod * 64U | reg << 3 | decoded->raw.modrm.rm));
        emit_bytes(out, instruction->bytes + rest, decoded->length - rest);
    }
}

void relocate_branch_operand(struct emitter *out, const struct instruction *instruction)
{
    emit_with_operand(out, instruction, 0x8b, RCX, 0);
}

void relocate_branch_compare(struct emitter *out, const struct instruction *instruction,
                             uint32_t value)
{
    emit_with_operand(out, instruction, 0x81, 7, sizeof value);
    emit_u32(out, value);
}
