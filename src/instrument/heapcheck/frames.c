#include "instrument/heapcheck/frames.h"

#include "instrument/heapcheck/accesses.h"
#include "instrument/heapcheck/guards.h"

enum {
    WORD_BYTES = 8,
    EPILOGUE_INSTRUCTIONS = 16, // at most, from a pop to the return
    PUSH = 0x50,
    POP = 0x58,
    SAVED_RBP = 1,
    NOT_SAVED = SAVED_REGISTERS,
};

// By encoding, in the order of a call record.
static const uint8_t callee_saved[SAVED_REGISTERS] = {3, RBP, 12, 13, 14, 15};

static uint8_t field_of(size_t saved)
{
    return (uint8_t)(offsetof(struct call_record, saved) + saved * WORD_BYTES);
}

//      mov   gs:[GS_SPILL], rcx
//      mov   rcx, gs:[GS_CALLS]
//      lea   cx, [rcx + 64]            ; - 64 for a return
//      mov   gs:[GS_CALLS], rcx
//      mov   [rcx], rsp                ; these for a call
//      mov   qword [rcx + 8], next
//      mov   [rcx + 16], rbx           ; and so on
//      (the return address is marked, or no longer)
//      mov   rcx, gs:[GS_SPILL]
static void emit_call_record(struct emitter *out, const struct instruction *instruction, bool saves)
{
    bool returns = instruction->flow == FLOW_RETURN;
    int step = (int)sizeof(struct call_record);
    emit_save(out, GS_SPILL, RCX);
    emit_load(out, RCX, GS_CALLS);
    EMIT(out, 0x66, 0x8d, 0x49, (uint8_t)(returns ? -step : step));
    emit_save(out, GS_CALLS, RCX);
    if (!returns) {
        EMIT(out, 0x48, 0x89, 0x21, 0x48, 0xc7, 0x41, offsetof(struct call_record, return_address));
        // A call of the next instruction only asks for its address.
        bool asks = instruction->flow == FLOW_CALL && instruction->target == instruction->next;
        emit_u32(out, asks ? 0 : heap_place(instruction->next));
    }
    for (size_t i = 0; saves && !returns && i < SAVED_REGISTERS; i++)
        EMIT(out, callee_saved[i] < 8 ? 0x48 : 0x4c, 0x89,
             (uint8_t)(0x41 | callee_saved[i] % 8 << 3), field_of(i));
    if (saves || returns)
        heap_guards_emit_return_address(out, !returns);
    emit_load(out, RCX, GS_SPILL);
}

// A word of the stack, and what it is to the innermost call.
struct slot {
    unsigned base; // RSP or RBP
    int32_t offset;
    uint8_t saved;       // an index in the record; NOT_SAVED for the return address
    uint8_t words_after; // up to and including the return address
};

// mov or lea  reg, [base + offset]
static void emit_slot(struct emitter *out, uint8_t opcode, unsigned reg, struct slot slot)
{
    EMIT(out, REX_W, opcode, (uint8_t)(0x84 | reg << 3), (uint8_t)(0x20 | slot.base));
    emit_u32(out, (uint32_t)slot.offset);
}

// Asks the runtime unless the slot holds what the record does. The flags stay as they are.
//      mov   gs:[GS_SPILL], rcx
//      mov   rcx, slot
//      mov   gs:[GS_MASK], rax
//      mov   rax, gs:[GS_CALLS]
//      mov   eax, [rax + field]
//      not   rax
//      lea   rcx, [rcx + rax + 1]      ; ecx for a register
//      mov   rax, gs:[GS_MASK]
//      jrcxz 1f
//      jmp   (the slot's address to GS_TARGET, and a query)
//  1:  mov   rcx, gs:[GS_SPILL]
static void emit_slot_check(struct translator *translator, struct slot slot, uint64_t end,
                            enum heap_action action)
{
    struct emitter *out = &translator->hot, *cold = &translator->cold;
    emit_save(out, GS_SPILL, RCX);
    emit_slot(out, 0x8b, RCX, slot);
    emit_save(out, GS_MASK, RAX);
    emit_load(out, RAX, GS_CALLS);
    bool is_whole = slot.saved == NOT_SAVED;
    EMIT(out, 0x8b, 0x40,
         is_whole ? offsetof(struct call_record, return_address) : field_of(slot.saved));
    EMIT(out, REX_W, 0xf7, 0xd0, is_whole ? REX_W : 0x40, 0x8d, 0x4c, 0x01, 1);
    emit_load(out, RAX, GS_MASK);
    EMIT(out, JRCXZ, JUMP_BYTES);
    emit_jump(out, cold->at);

    emit_slot(cold, 0x8d, RCX, slot);
    emit_save(cold, GS_TARGET, RCX);
    heap_emit_query(cold,
                    (union heap_query){{heap_place(end), (uint8_t)action, .size = slot.words_after,
                                        .element = slot.saved}},
                    out->at);
    emit_load(out, RCX, GS_SPILL);
}

// The index of the callee-saved register in a push or a pop with this opcode, or NOT_SAVED.
static uint8_t saved_in(const ZydisDecodedInstruction *decoded, uint8_t opcode)
{
    if (decoded->opcode_map != ZYDIS_OPCODE_MAP_DEFAULT || (decoded->opcode & 0xf8) != opcode ||
        decoded->operand_width != 64)
        return NOT_SAVED;
    uint8_t index = 0;
    while (index < NOT_SAVED && callee_saved[index] != decoded->raw.rex.B * 8 + decoded->opcode % 8)
        index++;
    return index;
}

static uint8_t popped_by(const struct instruction *instruction)
{
    return instruction->decoded.mnemonic == ZYDIS_MNEMONIC_LEAVE
               ? SAVED_RBP
               : saved_in(&instruction->decoded, POP);
}

//      mov   gs:[GS_SPILL], rcx
//      mov   rcx, gs:[GS_CALLS]
//      mov   [rcx + pushed], ebx
//      mov   rcx, gs:[GS_SPILL]
static void emit_push_record(struct emitter *out, const struct instruction *instruction)
{
    uint8_t saved = saved_in(&instruction->decoded, PUSH);
    if (saved == NOT_SAVED)
        return;
    emit_save(out, GS_SPILL, RCX);
    emit_load(out, RCX, GS_CALLS);
    EMIT(out, callee_saved[saved] < 8 ? 0x40 : 0x44, 0x89,
         (uint8_t)(0x41 | callee_saved[saved] % 8 << 3),
         (uint8_t)(field_of(saved) + sizeof(uint32_t)));
    emit_load(out, RCX, GS_SPILL);
}

// What follows an instruction up to a return or a jump, if that is what compilers put there.
struct epilogue {
    uint64_t end; // 0 if it is none
    bool returns;
    bool dispatches; // by an indirect jump, as interpreters do, which keep state in registers
    uint8_t pops;
    unsigned registers; // a bit for each that it uses
};

static struct epilogue epilogue_after(const struct space *space, const struct instruction *first)
{
    struct epilogue epilogue = {0};
    struct instruction next = *first;
    for (int i = 0; i < EPILOGUE_INSTRUCTIONS && instruction_fetch(&next, space, next.next); i++) {
        epilogue.returns = next.flow == FLOW_RETURN;
        epilogue.dispatches = next.flow == FLOW_INDIRECT_JUMP;
        if (epilogue.returns || epilogue.dispatches || next.flow == FLOW_JUMP)
            epilogue.end = next.address;
        if (next.flow != FLOW_ON)
            break;
        unsigned registers = instruction_registers(&next);
        if (next.decoded.mnemonic == ZYDIS_MNEMONIC_POP && popped_by(&next) != NOT_SAVED)
            epilogue.pops++;
        else if (registers & 1U << RSP)
            break;
        epilogue.registers |= registers;
    }
    return epilogue;
}

// add rsp, constant
static bool frees_stack(const ZydisDecodedInstruction *decoded)
{
    return decoded->mnemonic == ZYDIS_MNEMONIC_ADD && decoded->raw.imm[0].size &&
           decoded->operand_width == 64 && decoded->raw.modrm.mod == 3 &&
           decoded->raw.modrm.rm == RSP && !decoded->raw.rex.B;
}

// A tail call hands the return address on, so that is checked before it, to blame the right frame.
static void emit_epilogue_checks(struct translator *translator,
                                 const struct instruction *instruction)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    uint8_t popped = popped_by(instruction);
    if (popped == NOT_SAVED && !frees_stack(decoded))
        return;
    struct epilogue epilogue = epilogue_after(translator->space, instruction);
    if (!epilogue.end)
        return;
    unsigned base = decoded->mnemonic == ZYDIS_MNEMONIC_LEAVE ? RBP : RSP;
    if (popped != NOT_SAVED && !epilogue.dispatches &&
        !(epilogue.registers & 1U << callee_saved[popped]))
        emit_slot_check(translator, (struct slot){base, 0, popped, (uint8_t)(epilogue.pops + 1)},
                        epilogue.end, ACTION_EPILOGUE);
    int32_t freed = popped == NOT_SAVED ? (int32_t)decoded->raw.imm[0].value.s : WORD_BYTES;
    if (!epilogue.returns && !epilogue.pops)
        emit_slot_check(translator, (struct slot){base, freed, NOT_SAVED, 0}, epilogue.end,
                        ACTION_EPILOGUE);
}

// A retpoline, or a push and a return, chooses where it goes.
//      mov   gs:[GS_SPILL], rcx
//      mov   rcx, gs:[GS_CALLS]
//      mov   byte [rcx + unchecked], 1
//      mov   rcx, gs:[GS_SPILL]
static void emit_exemption(struct translator *translator, const struct instruction *instruction)
{
    struct emitter *out = &translator->hot;
    if (!instruction_writes_stack_top(instruction))
        return;
    struct epilogue epilogue = epilogue_after(translator->space, instruction);
    if (!epilogue.returns || epilogue.pops)
        return;
    emit_save(out, GS_SPILL, RCX);
    emit_load(out, RCX, GS_CALLS);
    EMIT(out, 0xc6, 0x41, offsetof(struct call_record, unchecked), 1);
    emit_load(out, RCX, GS_SPILL);
}

//      mov   gs:[GS_SPILL], rcx
//      mov   rcx, gs:[GS_CALLS]
//      or    byte [rcx + callee], bits
//      mov   rcx, gs:[GS_SPILL]
void heap_frames_emit_callee(struct emitter *out, uint8_t callee)
{
    emit_save(out, GS_SPILL, RCX);
    emit_load(out, RCX, GS_CALLS);
    EMIT(out, 0x80, 0x49, offsetof(struct call_record, callee), callee);
    emit_load(out, RCX, GS_SPILL);
}

void heap_frames_emit(struct translator *translator, const struct instruction *instruction)
{
    enum control_flow flow = instruction->flow;
    // Much of a run is the C library's, where only the return addresses are worth their cost.
    struct location location;
    bool is_traced = space_locate_traced(translator->space, instruction->address, &location);
    if (flow == FLOW_ON && is_traced) {
        emit_push_record(&translator->hot, instruction);
        emit_epilogue_checks(translator, instruction);
        heap_guards_emit_canary(translator, instruction);
    }
    if (flow == FLOW_ON) {
        emit_exemption(translator, instruction);
        heap_guards_emit_rsp_load(translator, instruction);
    }
    if (flow == FLOW_RETURN)
        emit_slot_check(translator, (struct slot){RSP, 0, NOT_SAVED, 0}, instruction->address,
                        ACTION_RETURN);
    if (flow == FLOW_CALL || flow == FLOW_INDIRECT_CALL || flow == FLOW_RETURN)
        emit_call_record(&translator->hot, instruction, is_traced || flow == FLOW_INDIRECT_CALL);
}
