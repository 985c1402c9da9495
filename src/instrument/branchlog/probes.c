#include "instrument/branchlog/probes.h"

#include "instrument/branchlog/shared.h"
#include "translate/relocate.h"

#define LOG_ADDRESS(member)                                                                        \
    (HOST_ADDRESS(clients.branchlog) + (uint32_t)offsetof(struct transfer_log, member))

_Static_assert(TRANSFER_LOG_ENTRIES == 1 << 16, "movzx keeps any count within the log");

// Logs the destination in rcx, which is lost. GS_EXIT is free until the cache is left.
//      mov   gs:[GS_EXIT], rax
//      mov   rax, rcx
//      movzx ecx, word [count]
//      mov   [destinations + rcx * 8], rax
//      mov   byte [kinds + rcx], kind
//      mov   rax, gs:[GS_EXIT]
//      lea   ecx, [rcx + 1]
//      mov   [count], ecx
//      movzx ecx, cx
//      jrcxz 1f
//      jmp   2f
//  1:  jmp   full                      ; cold: has the fuzzer empty the log, and resumes at 2
//  2:
static void emit_append(struct translator *translator, enum transfer kind)
{
    struct emitter *out = &translator->hot;
    emit_save(out, GS_EXIT, RAX);
    EMIT(out, 0x48, 0x89, 0xc8, 0x0f, 0xb7, 0x0d);
    emit_link(out, LOG_ADDRESS(count));
    EMIT(out, 0x48, 0x89, 0x04, 0xcd);
    emit_u32(out, LOG_ADDRESS(destinations));
    EMIT(out, 0xc6, 0x81);
    emit_u32(out, LOG_ADDRESS(kinds));
    EMIT(out, (uint8_t)kind);
    emit_load(out, RAX, GS_EXIT);
    EMIT(out, 0x8d, 0x49, 1, 0x89, 0x0d);
    emit_link(out, LOG_ADDRESS(count));
    EMIT(out, 0x0f, 0xb7, 0xc9, JRCXZ, 2, JUMP_SHORT, JUMP_BYTES);
    emit_jump(out, translator->cold.at);
    emit_leave_and_resume(&translator->cold, EXIT_CLIENT + CLIENT_BRANCHLOG, out->at);
}

static void emit_known(struct translator *translator, enum transfer kind, uint64_t destination)
{
    emit_save(&translator->hot, GS_SPILL, RCX);
    emit_constant(&translator->hot, RCX, destination);
    emit_append(translator, kind);
    emit_load(&translator->hot, RCX, GS_SPILL);
}

//      mov   gs:[GS_SPILL], rcx
//      jcc   1f                        ; or `loop`, whose change to rcx is undone
//      jmp   2f
//  1:  jmp   3f
//  2:  (append: passed)
//      jmp   4f
//  3:  (append: taken)
//  4:  mov   rcx, gs:[GS_SPILL]
static void emit_conditional(struct translator *translator, const struct instruction *branch)
{
    struct emitter *out = &translator->hot;
    uint8_t opcode = branch->decoded.opcode;
    emit_save(out, GS_SPILL, RCX);
    if (branch->decoded.attributes & ZYDIS_ATTRIB_HAS_ADDRESSSIZE)
        EMIT(out, 0x67);
    EMIT(out, opcode >= FIRST_LOOP_OPCODE ? opcode : 0x70 | (opcode & 15), 2, JUMP_SHORT,
         JUMP_BYTES);
    uint32_t taken = emit_jump(out, 0);
    emit_constant(out, RCX, branch->next);
    emit_append(translator, TRANSFER_PASSED);
    uint32_t done = emit_jump(out, 0);
    link_redirect(translator->shared, taken, out->at);
    emit_constant(out, RCX, branch->target);
    emit_append(translator, TRANSFER_TAKEN);
    link_redirect(translator->shared, done, out->at);
    emit_load(out, RCX, GS_SPILL);
}

// A call that overflows the stack must fault before it is logged. This changes nothing:
//      push  qword [rsp - 8]
//      lea   rsp, [rsp + 8]
static void emit_stack_probe(struct emitter *out)
{
    EMIT(out, 0xff, 0x74, 0x24, 0xf8);
    emit_pop(out, sizeof(uint64_t));
}

// These are logged in untraced code too, as they may lead to traced code.
static void emit_indirect(struct translator *translator, const struct instruction *branch)
{
    struct emitter *out = &translator->hot;
    if (branch->flow == FLOW_INDIRECT_CALL)
        emit_stack_probe(out);
    emit_save(out, GS_SPILL, RCX);
    if (branch->flow == FLOW_RETURN)
        EMIT(out, 0x48, 0x8b, 0x0c, 0x24); // mov rcx, [rsp]
    else
        relocate_branch_operand(out, branch);
    emit_append(translator, TRANSFER_INDIRECT);
    emit_load(out, RCX, GS_SPILL);
}

static bool is_filtered(const struct translator *translator, uint64_t address)
{
    const struct loaded_module *loaded = space_find(translator->space, address);
    if (!loaded || !loaded->module->traced)
        return false;
    const struct segment *segment =
        image_segment_at(&loaded->module->image, address - loaded->bias);
    return segment && segment->executable;
}

static bool enters_kernel(const struct instruction *instruction)
{
    ZydisMnemonic name = instruction->decoded.mnemonic;
    return name == ZYDIS_MNEMONIC_SYSCALL || name == ZYDIS_MNEMONIC_INT ||
           name == ZYDIS_MNEMONIC_INT1 || name == ZYDIS_MNEMONIC_INT3;
}

static void emit_departure(struct instrumenter *self, struct cursor *at)
{
    (void)self;
    struct translator *translator = at->translator;
    const struct instruction *instruction = at->instruction;
    bool inside = is_filtered(translator, instruction->address);
    switch (instruction->flow) {
    case FLOW_CONDITIONAL:
        if (inside || is_filtered(translator, instruction->target))
            emit_conditional(translator, instruction);
        break;
    case FLOW_JUMP:
    case FLOW_CALL:
        if (inside == is_filtered(translator, instruction->target))
            break;
        if (instruction->flow == FLOW_CALL)
            emit_stack_probe(&translator->hot);
        emit_known(translator, TRANSFER_CROSSING, instruction->target);
        break;
    case FLOW_RETURN:
        emit_indirect(translator, instruction);
        break;
    case FLOW_TRANSACTION: // it aborts at once
        emit_known(translator, TRANSFER_ARRIVAL, instruction->target);
        break;
    case FLOW_ON:
    case FLOW_SYSCALL:
        if (inside && enters_kernel(instruction))
            emit_known(translator, TRANSFER_SYSTEM_CALL, 0);
        break;
    default:
        break;
    }
}

static void emit_arrival(struct translator *translator, uint64_t address)
{
    if (!address) {
        emit_load(&translator->hot, RCX, GS_TARGET);
        emit_append(translator, TRANSFER_ARRIVAL);
    } else if (is_filtered(translator, address)) {
        emit_known(translator, TRANSFER_ARRIVAL, address);
    }
}

const struct instrumenter branchlog_probes = {
    .instrument = emit_departure, .indirect = emit_indirect, .arrival = emit_arrival};
