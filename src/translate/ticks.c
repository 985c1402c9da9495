#include "translate/ticks.h"

#include "translate/translator.h"

//      dec   dword gs:[counter]                mov   gs:[GS_SPILL], rcx    ; if the flags are live
//      jz    stub                              mov   ecx, gs:[counter]
//  1:                                          lea   ecx, [rcx - 1]
//                                              mov   gs:[counter], ecx
// stub:                                        jrcxz 2f
//      mov   qword gs:[GS_RESUME], 3f          mov   rcx, gs:[GS_SPILL]
//      (leave)                                 jmp   1f
//  3:  (mark)                              2:  mov   rcx, gs:[GS_SPILL]
//      jmp   1b                                jmp   stub
//                                          1:
// The thread may be in a snapshot before it goes on, so the stub marks its group again.
void ticks_emit(struct cursor *at, uint32_t counter, uint32_t exit)
{
    struct emitter *out = &at->translator->hot, *cold = &at->translator->cold;
    if (at->block->live_flags[at->index] & FLAGS_OF_INC) {
        emit_save(out, GS_SPILL, RCX);
        EMIT(out, 0x65, 0x8b, 0x0c, 0x25);
        emit_u32(out, counter);
        EMIT(out, 0x8d, 0x49, 0xff, 0x65, 0x89, 0x0c, 0x25);
        emit_u32(out, counter);
        uint32_t to_zero = emit_short_jump(out, JRCXZ);
        emit_load(out, RCX, GS_SPILL);
        uint32_t past_zero = emit_short_jump(out, JUMP_SHORT);
        emit_short_target(out, to_zero);
        emit_load(out, RCX, GS_SPILL);
        emit_jump(out, cold->at);
        emit_short_target(out, past_zero);
    } else {
        EMIT(out, 0x65, 0xff, 0x0c, 0x25);
        emit_u32(out, counter);
        emit_jump_if(out, EQUAL, cold->at);
    }
    emit_excursion(cold, exit);
    emit_mark(cold, at->marked, &(uint32_t){NO_GROUP});
    emit_jump(cold, out->at);
}

static bool is_backward(const struct instruction *branch)
{
    return branch->target <= branch->address;
}

// A branch's flags are live, so its tick goes before the instruction that most likely sets them.
static bool precedes_backward_branch(const struct cursor *at)
{
    struct instruction fetched;
    const struct instruction *next = at->instruction + 1;
    if (at->instruction->flow != FLOW_ON && at->instruction->flow != FLOW_CONDITIONAL)
        return false;
    if (at->index + 1 == at->block->count) {
        if (!instruction_fetch(&fetched, at->translator->space, at->instruction->next))
            return false;
        next = &fetched;
    }
    return next->flow == FLOW_CONDITIONAL && is_backward(next);
}

void ticks_instrument(struct cursor *at)
{
    const struct instruction *instruction = at->instruction;
    uint64_t pointer;
    if (instruction->flow == FLOW_ON && instruction->decoded.mnemonic == ZYDIS_MNEMONIC_PAUSE) {
        EMIT(&at->translator->hot, 0x65, 0xc7, 0x04, 0x25); // mov dword gs:[GS_TICKS], 1
        emit_u32(&at->translator->hot, GS_TICKS);
        emit_u32(&at->translator->hot, 1);
    }
    if (precedes_backward_branch(at) ||
        (instruction->flow == FLOW_JUMP && is_backward(instruction)) ||
        (instruction->flow == FLOW_INDIRECT_JUMP &&
         !instruction_branches_by_global(instruction, &pointer)))
        ticks_emit(at, GS_TICKS, EXIT_TICKS);
}
