#include "instrument/definedness/probes.h"

#include "instrument/definedness/steps.h"

enum {
    MAX_INLINE_BYTES = 256, // of marks that translated code stores; the runtime is faster for more
};

// One probe, while it is being emitted.
struct probe {
    struct probe_stubs *shared;
    struct emitter *out, *cold;
    bool saves_rcx, saves_flags;
};

static void emit_restore(struct emitter *out, bool rcx, bool flags)
{
    if (flags)
        emit_load_flags(out, GS_TARGET);
    if (rcx)
        emit_load(out, RCX, GS_SPILL);
}

static void emit_shared(struct probe_stubs *probes, struct emitter *cold)
{
    cold->at += -cold->at % WORD_BYTES;
    probes->marks_base = cold->at;
    emit_bytes(cold, &(uint64_t){MARKS_BASE}, WORD_BYTES);
    for (int i = 0; i < 4; i++) {
        probes->exits[i / 2][i % 2] = cold->at;
        emit_restore(cold, i / 2, i % 2);
        emit_leave(cold, EXIT_CLIENT + CLIENT_DEFINEDNESS);
    }
}

// The runtime goes on after the probe, which must have been emitted.
//      mov   qword gs:[GS_RESUME], 1f
//      jmp   exit
//  1:  (the step)
static void emit_stub(const struct probe *probe, struct shadow_step step)
{
    struct emitter *cold = probe->cold, start = *cold;
    emit_set(cold, GS_RESUME, 0);
    emit_jump(cold, probe->shared->exits[probe->saves_rcx][probe->saves_flags]);
    emit_set(&start, GS_RESUME, cold->at);
    step.resume = probe->out->at;
    bool is_long = step.rule == RULE_SHUFFLE || step.rule == RULE_BRANCH;
    emit_bytes(cold, &step,
               is_long ? sizeof step : offsetof(struct shadow_step, constant) + WORD_BYTES);
}

static void emit_always(struct probe probe, struct shadow_step step)
{
    probe.saves_rcx = probe.saves_flags = false;
    emit_jump(probe.out, probe.cold->at);
    emit_stub(&probe, step);
}

static unsigned register_at(uint8_t site)
{
    return site == SITE_NONE ? NO_REGISTER : site;
}

// Points rcx at the marks of the step's operand.
//      mov   gs:[GS_SPILL], rcx
//      lea   ecx, [base + index * scale + displacement]
//      (save the flags, if they are live)
//      add   rcx, [marks_base]
static void emit_find_marks(struct probe *probe, const struct shadow_step *step)
{
    struct emitter *out = probe->out;
    struct effective_address address = {register_at(step->base), register_at(step->index),
                                        step->scale, step->displacement};
    probe->saves_rcx = true;
    emit_save(out, GS_SPILL, RCX);
    emit_address(out, address, false);
    if (probe->saves_flags)
        emit_save_flags(out, GS_TARGET);
    EMIT(out, REX_W, 0x03, 0x0d);
    emit_link(out, probe->shared->marks_base);
}

// An opcode for bytes or its sibling for wider operands, on [rcx + offset].
static void emit_on_marks(struct emitter *out, uint8_t byte_opcode, uint8_t opcode, unsigned reg,
                          int offset, unsigned width)
{
    if (width == 2 || width == WORD_BYTES)
        EMIT(out, width == 2 ? 0x66 : REX_W);
    bool is_short = offset >= INT8_MIN && offset <= INT8_MAX;
    EMIT(out, width == 1 ? byte_opcode : opcode, (uint8_t)((is_short ? 0x41 : 0x81) | reg << 3));
    emit_bytes(out, &offset, is_short ? 1 : sizeof offset);
}

static unsigned width_for(unsigned size)
{
    return size >= WORD_BYTES ? WORD_BYTES : 1U << (31 - __builtin_clz(size));
}

//      mov   [rcx + offset], mark      ; and so on
static void emit_store_marks(struct emitter *out, int offset, unsigned size, enum byte_mark mark)
{
    for (unsigned width; size; size -= width, offset += (int)width) {
        width = width_for(size);
        emit_on_marks(out, 0xc6, 0xc7, 0, offset, width);
        emit_bytes(out, &(int32_t){(int8_t)mark}, width < 4 ? width : 4);
    }
}

//      cmp   [rcx], 0                  ; and so on
//      jne   stub
static void emit_test_marks(const struct probe *probe, unsigned size)
{
    for (unsigned offset = 0, width; offset < size; offset += width) {
        width = width_for(size - offset);
        emit_on_marks(probe->out, 0x80, 0x83, 7, (int)offset, width);
        EMIT(probe->out, 0);
        emit_jump_if(probe->out, NOT_EQUAL, probe->cold->at);
    }
}

//      test  gs:[GS_UNDEFINED], sites  ; each half that has any, or only one byte of it
//      jne   stub
static void emit_test_sites(const struct probe *probe, uint64_t sites)
{
    for (unsigned offset = 0; offset < WORD_BYTES; offset += sizeof(uint32_t)) {
        uint32_t half = (uint32_t)(sites >> offset * 8);
        if (!half)
            continue;
        unsigned lowest = (unsigned)__builtin_ctz(half) / 8;
        bool is_byte = half >> lowest * 8 <= UINT8_MAX;
        half >>= is_byte ? lowest * 8 : 0;
        EMIT(probe->out, 0x65, is_byte ? 0xf6 : 0xf7, 0x04, 0x25);
        emit_u32(probe->out, GS_UNDEFINED + offset + (is_byte ? lowest : 0));
        emit_bytes(probe->out, &half, is_byte ? 1 : sizeof half);
        emit_jump_if(probe->out, NOT_EQUAL, probe->cold->at);
    }
}

static uint64_t sites_of(const struct shadow_step *step)
{
    const struct operand operands[] = {step->to, step->a, step->b};
    uint64_t sites = SITE_BIT(step->base) | SITE_BIT(step->index);
    for (int i = 0; i < 3; i++)
        sites |= operands[i].size ? SITE_BIT(site_whole(operands[i].site)) : 0;
    if (step->sets_flags || step->condition != NO_CONDITION)
        sites |= SITE_BIT(SITE_FLAGS);
    if (step->rule == RULE_DEFINE)
        sites |= step->written;
    if (step->rule >= RULE_MULTIPLY_WIDE)
        sites |= SITE_BIT(SITE_RDX);
    return sites & ~(SITE_BIT(SITE_RSP) | SITE_BIT(SITE_MEMORY) | SITE_BIT(SITE_CONSTANT) |
                     SITE_BIT(SITE_NONE));
}

// If all that the step reads is defined, and so are the registers that it writes, then only what it
// stores needs marking. A push also brings `new_stack` bytes into the red zone.
static void emit_step(struct probe probe, struct shadow_step step, unsigned new_stack)
{
    unsigned loads = step.a.site == SITE_MEMORY   ? step.a.size
                     : step.b.site == SITE_MEMORY ? step.b.size
                                                  : 0;
    unsigned stores = step.to.site == SITE_MEMORY && !loads ? step.to.size : 0;
    uint64_t sites = sites_of(&step);
    if (stores > MAX_INLINE_BYTES || (step.rule > RULE_TARGET && step.rule < RULE_ADD))
        return emit_always(probe, step);
    if (loads || stores)
        emit_find_marks(&probe, &step);
    else if (!sites)
        return;
    else if (probe.saves_flags)
        emit_save_flags(probe.out, GS_TARGET);
    emit_store_marks(probe.out, -STACK_RED_ZONE, new_stack, MARK_NEW_STACK);
    emit_test_sites(&probe, sites);
    emit_test_marks(&probe, loads);
    emit_store_marks(probe.out, 0, stores, MARK_DEFINED);
    emit_restore(probe.out, probe.saves_rcx, probe.saves_flags);
    if (sites || loads)
        emit_stub(&probe, step);
}

// The byte with SITE_FLAGS and SITE_DOUBT has no other bits.
//      mov   gs:[GS_SPILL], rcx
//      movzx ecx, byte gs:[GS_UNDEFINED + 2]
//      jrcxz 1f
//      jmp   stub
//  1:  mov   rcx, gs:[GS_SPILL]
static void emit_branch(struct probe probe, struct shadow_step step)
{
    probe.saves_rcx = true;
    probe.saves_flags = false;
    emit_save(probe.out, GS_SPILL, RCX);
    EMIT(probe.out, 0x65, 0x0f, 0xb6, 0x0c, 0x25);
    emit_u32(probe.out, GS_UNDEFINED + SITE_FLAGS / 8);
    EMIT(probe.out, JRCXZ, JUMP_BYTES);
    emit_jump(probe.out, probe.cold->at);
    emit_load(probe.out, RCX, GS_SPILL);
    emit_stub(&probe, step);
}

// Marks bytes as new, from so far below rsp on, and then some as defined.
static void emit_stack_marks(struct probe probe, unsigned depth, unsigned new, unsigned defined)
{
    struct shadow_step bottom = {
        .displacement = -(int32_t)depth, .base = SITE_RSP, .index = SITE_NONE};
    emit_find_marks(&probe, &bottom);
    emit_store_marks(probe.out, 0, new, MARK_NEW_STACK);
    emit_store_marks(probe.out, (int)new, defined, MARK_DEFINED);
    emit_restore(probe.out, true, probe.saves_flags);
}

// What is in the red zone may be in use, so the bytes that are new are those below it.
static void emit_growth(struct probe probe, struct shadow_step step)
{
    if (step.to.site != SITE_RSP || step.a.site != SITE_RSP)
        return;
    if (step.rule == RULE_LEA && !step.b.size)
        step.constant = -(uint64_t)step.displacement;
    else if (step.rule == RULE_ADD && step.b.site == SITE_CONSTANT)
        step.constant = -step.constant;
    else if (step.rule != RULE_SUB)
        return;
    if (!step.b.size)
        step.b = (struct operand){SITE_CONSTANT, WORD_BYTES};
    bool is_known = step.b.site == SITE_CONSTANT;
    if (is_known && (int64_t)step.constant <= 0)
        return;
    step.rule = RULE_GROW_STACK;
    if (is_known && step.constant <= MAX_INLINE_BYTES)
        emit_stack_marks(probe, STACK_RED_ZONE + (unsigned)step.constant, (unsigned)step.constant,
                         0);
    else
        emit_always(probe, step);
}

// The loader handles no input, and has string routines of its own.
static bool is_trusted(const struct module *module)
{
    return module && module->role == MODULE_LOADER;
}

// The frames of untraced code are not worth marking, but it may call traced code back.
static void emit_plain(struct probe probe, const struct instruction *instruction,
                       const struct module *module)
{
    struct shadow_step step = step_of_plain(instruction, is_trusted(module));
    bool is_traced = module && module->traced;
    bool pushes = instruction->decoded.mnemonic == ZYDIS_MNEMONIC_PUSH;
    if (is_traced)
        emit_growth(probe, step);
    emit_step(probe, step, is_traced && pushes ? step.to.size : 0);
}

static void emit_call(struct probe probe, bool may_enter_traced)
{
    unsigned new = may_enter_traced ? STACK_RED_ZONE : 0;
    emit_stack_marks(probe, new + WORD_BYTES, new, WORD_BYTES);
}

void probes_emit(struct probe_stubs *probes, const struct cursor *at)
{
    struct translator *translator = at->translator;
    const struct instruction *instruction = at->instruction;
    const struct loaded_module *loaded = space_find(translator->space, instruction->address);
    const struct module *module = loaded ? loaded->module : NULL;
    struct probe probe = {probes, &translator->hot, &translator->cold,
                          .saves_flags = at->block->live_flags[at->index]};
    if (!probes->marks_base)
        emit_shared(probes, probe.cold);

    enum control_flow flow = instruction->flow;
    if (flow == FLOW_ON && !instruction_moves_no_data(instruction))
        emit_plain(probe, instruction, module);
    if (is_flag_branch(instruction) && !is_trusted(module))
        emit_branch(probe, step_of_branch(instruction, translator->space));
    if (flow == FLOW_INDIRECT_JUMP || flow == FLOW_INDIRECT_CALL)
        emit_step(probe, step_of_target(instruction), 0);
    if (flow == FLOW_CALL || flow == FLOW_INDIRECT_CALL)
        emit_call(probe, flow == FLOW_INDIRECT_CALL || (module && module->traced));
    if (flow == FLOW_SYSCALL)
        emit_always(probe, step_new(instruction, RULE_SYSCALL));
}
