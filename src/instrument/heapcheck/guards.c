#include "instrument/heapcheck/guards.h"

#include "instrument/heapcheck/accesses.h"

enum {
    CANARY_SOURCE = 0x28, // in the thread's control block
    STORE_DISTANCE = 8,   // instructions from a canary's load to its store, at most
};

//      movzx ecx, cx
//      mov   qword [rcx + STACK_FILTER], -1 or 0
static void emit_filter_store(struct emitter *out, bool marks)
{
    EMIT(out, 0x0f, 0xb7, 0xc9, REX_W, 0xc7, 0x81);
    emit_u32(out, STACK_FILTER);
    emit_u32(out, marks ? UINT32_MAX : 0);
}

//      lea   ecx, [rsp - 8]            ; [rsp] for a return
//      (the store)
void heap_guards_emit_return_address(struct emitter *out, bool calls)
{
    EMIT(out, 0x8d, 0x4c, 0x24, calls ? (uint8_t) - sizeof(uint64_t) : 0);
    emit_filter_store(out, calls);
}

static bool reads_canary(const ZydisDecodedInstruction *decoded)
{
    return (decoded->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS) && decoded->operand_width == 64 &&
           decoded->raw.disp.value == CANARY_SOURCE && decoded->raw.modrm.mod == 0;
}

static bool is_in_frame(const ZydisDecodedOperand *operand)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && !memory->index &&
           (memory->base == ZYDIS_REGISTER_RSP ||
            (memory->base == ZYDIS_REGISTER_RBP && memory->disp.value < 0));
}

// Where a prologue stores the canary that `load` reads. False for an epilogue.
static bool find_slot(const struct space *space, const struct instruction *load,
                      ZydisDecodedOperandMem *slot)
{
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    instruction_operands(load, operands);
    if (load->decoded.mnemonic != ZYDIS_MNEMONIC_MOV ||
        operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER)
        return false;
    ZydisRegister holder = operands[0].reg.value;
    unsigned written = 0; // general registers, by the instructions between
    struct instruction next = *load;
    for (int i = 0; i < STORE_DISTANCE && instruction_fetch(&next, space, next.next); i++) {
        instruction_operands(&next, operands);
        if (instruction_registers(&next) & 1U << register_number(holder)) {
            *slot = operands[0].mem;
            return next.decoded.mnemonic == ZYDIS_MNEMONIC_MOV && is_in_frame(&operands[0]) &&
                   !(written & 1U << register_number(slot->base));
        }
        if (next.flow != FLOW_ON)
            break;
        for (const ZydisDecodedOperand *it = operands; it < operands + next.decoded.operand_count;
             it++)
            if (it->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
                written |= operand_bit(it);
    }
    return false;
}

// The mark goes at the check and not at the return, since a tail call may come between.
//      mov   gs:[GS_SPILL], rcx
//      mov   gs:[GS_MASK], rax
//      mov   rax, gs:[GS_CALLS]
//      lea   rcx, slot                 ; or: mov ecx, [rax + canary]
//      (the store)
//      mov   [rax + canary], cx        ; or 0
//      mov   rax, gs:[GS_MASK]
//      mov   rcx, gs:[GS_SPILL]
void heap_guards_emit_canary(struct translator *translator, const struct instruction *instruction)
{
    struct emitter *out = &translator->hot;
    if (!reads_canary(&instruction->decoded))
        return;
    ZydisDecodedOperandMem slot;
    bool sets = find_slot(translator->space, instruction, &slot);
    uint8_t field = offsetof(struct call_record, canary);
    emit_save(out, GS_SPILL, RCX);
    emit_save(out, GS_MASK, RAX);
    emit_load(out, RAX, GS_CALLS);
    if (sets)
        heap_emit_address(out, &slot);
    else
        EMIT(out, 0x8b, 0x48, field);
    emit_filter_store(out, sets);
    if (sets)
        EMIT(out, 0x66, 0x89, 0x48, field);
    else
        EMIT(out, 0x66, 0xc7, 0x40, field, 0, 0);
    emit_load(out, RAX, GS_MASK);
    emit_load(out, RCX, GS_SPILL);
}

//      mov   gs:[GS_SPILL], rcx
//      mov   gs:[GS_TARGET], source    ; by way of rcx, if that is memory
//      (a query)
void heap_guards_emit_rsp_load(struct translator *translator, const struct instruction *instruction)
{
    struct emitter *out = &translator->hot;
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    if ((decoded->mnemonic != ZYDIS_MNEMONIC_MOV && decoded->mnemonic != ZYDIS_MNEMONIC_XCHG) ||
        (decoded->raw.modrm.reg != RSP && decoded->raw.modrm.rm != RSP))
        return;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    instruction_operands(instruction, operands);
    bool is_swapped = decoded->mnemonic == ZYDIS_MNEMONIC_XCHG &&
                      operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                      operands[1].reg.value == ZYDIS_REGISTER_RSP;
    const ZydisDecodedOperand *to = &operands[is_swapped], *from = &operands[!is_swapped];
    bool is_register = from->type == ZYDIS_OPERAND_TYPE_REGISTER;
    if (to->type != ZYDIS_OPERAND_TYPE_REGISTER || to->reg.value != ZYDIS_REGISTER_RSP ||
        (is_register && from->reg.value == ZYDIS_REGISTER_RBP)) // an epilogue
        return;

    emit_save(out, GS_SPILL, RCX);
    if (operand_register(from) != NO_REGISTER) {
        emit_save(out, GS_TARGET, operand_register(from));
    } else if (heap_can_address(from)) {
        heap_emit_address(out, &from->mem);
        EMIT(out, REX_W, 0x8b, 0x09);
        emit_save(out, GS_TARGET, RCX);
    } else {
        emit_set(out, GS_TARGET, 0);
    }
    emit_jump(out, translator->cold.at);
    heap_emit_query(
        &translator->cold,
        (union heap_query){.place = heap_place(instruction->address), .action = ACTION_LOAD_RSP},
        out->at);
}
