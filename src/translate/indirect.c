#include "translate/indirect.h"

#include <assert.h>

#include "translate/links.h"
#include "translate/relocate.h"

enum {
    TABLE_SIZE = 256,
    MARK_BYTES = 7,
    // For a near destination: the guard, two marks, a count without flags, rcx's reload, a jump.
    INLINE_ARM_BYTES = 23 + 2 * MARK_BYTES + 15 + 9 + JUMP_BYTES,
    // A compare and its branch, a push, two marks, a count, a jump.
    EXPRESS_BYTES = 17 + 5 + 2 * MARK_BYTES + 6 + JUMP_BYTES,
    MOV_ECX = 0xb9,
    TEST_EAX = 0xa9,
};

// Room for code starts with a jump that avoids it. Once it is filled, one byte turns that jump into
// a harmless instruction of the same length, so another thread sees all of the code or none.
static void open_room(struct translator *translator, uint32_t link, uint8_t opcode)
{
    struct emitter jump = {translator->shared, link - 1};
    EMIT(&jump, opcode);
}

//      jmp   stub
//      (room for an arm)
// stub:
//      mov   rcx, gs:[GS_SPILL]
static void emit_arms(struct translator *translator, struct exit exit)
{
    exit.stub = translator->cold.at;
    exit.link = emit_jump(&translator->hot, exit.stub);
    translator->hot.at += INLINE_ARM_BYTES;
    emit_load(&translator->cold, RCX, GS_SPILL);
    links_add_exit(translator, exit);
}

void indirect_emit_dispatch(struct translator *translator)
{
    emit_arms(translator, (struct exit){.kind = EXIT_INDIRECT});
}

//      (room for an express)
//      mov   gs:[GS_SPILL], rcx
//      mov   rcx, operand
//      mov   gs:[GS_TARGET], rcx
//      push  next                      ; for a call
//      (arms)
void indirect_emit_branch(struct translator *translator, const struct instruction *branch)
{
    struct emitter *out = &translator->hot;
    struct exit exit = {EXIT_INDIRECT, .source = branch->address};
    exit.next = branch->flow == FLOW_INDIRECT_CALL ? branch->next : 0;
    if (instruction_branches_by_global(branch, &exit.pointer) && is_near(exit.pointer) &&
        is_near(branch->next) && !translator->tracer) {
        exit.express = emit_jump(out, out->at + JUMP_BYTES + EXPRESS_BYTES);
        out->at += EXPRESS_BYTES;
    }
    links_add_point(translator, branch->address, NO_GROUP, RCX);
    if (translator->tracer)
        translator->tracer->indirect(translator, branch);
    emit_save(out, GS_SPILL, RCX);
    relocate_branch_operand(out, branch);
    emit_save(out, GS_TARGET, RCX);
    if (exit.next)
        emit_push(out, exit.next);
    emit_arms(translator, exit);
}

static struct point destination(const struct translator *translator, uint64_t source,
                                uint64_t target)
{
    if (target == translator->at_exit) {
        const struct loaded_module *caller = space_find(translator->space, source);
        if (caller && caller->module->role == MODULE_LATE_LIBRARY && !caller->module->traced)
            return (struct point){.host = translator->does_nothing};
    }
    return *links_find(translator, target);
}

//      (guard: GS_TARGET is `target`, or else go to `otherwise`)
//      (count)
//      mov   rcx, gs:[GS_SPILL]
//      jmp   destination
static uint32_t emit_arm(struct translator *translator, struct emitter *out, uint64_t source,
                         uint64_t target, uint32_t otherwise)
{
    struct point point = destination(translator, source, target);
    uint32_t slot = translator_slot(translator, source, target);
    uint32_t link = emit_guard(out, GUARD_TARGET, target, otherwise), marked = NO_GROUP;
    if (slot != NO_SLOT) {
        bool dead = flags_are_dead(translator->space, target, FLAGS_OF_INC);
        translator->counter->emit_count(out, slot, dead ? MAY_USE_FLAGS : MAY_USE_RCX, &marked);
    }
    emit_mark(out, point.marked, &marked);
    emit_load(out, RCX, GS_SPILL);
    emit_jump(out, point.host);
    return link;
}

// A branch through the GOT always goes to one function, and may use the flags:
//      cmp   qword [pointer], target
//      jne   the ordinary way
//      push  next                      ; for a call
//      (count)
//      jmp   destination
static void add_express(struct translator *translator, const struct exit *exit, uint64_t target)
{
    struct emitter room = {translator->shared, exit->express + sizeof exit->express};
    struct point point = destination(translator, exit->source, target);
    uint32_t slot = translator_slot(translator, exit->source, target);
    uint32_t marked = NO_GROUP;
    EMIT(&room, 0x48, 0x81, 0x3d);
    emit_link(&room, (uint32_t)(exit->pointer - sizeof(uint32_t))); // rip is past the immediate
    emit_u32(&room, (uint32_t)target);
    emit_jump_if(&room, NOT_EQUAL, link_target(translator->shared, exit->express));
    if (exit->next)
        emit_push(&room, exit->next);
    if (slot != NO_SLOT)
        translator->counter->emit_count(&room, slot, MAY_USE_FLAGS, &marked);
    emit_mark(&room, point.marked, &marked);
    emit_jump(&room, point.host);
    assert(room.at <= link_target(translator->shared, exit->express));
    open_room(translator, exit->express, TEST_EAX);
}

static uint32_t add_inline_arm(struct translator *translator, struct exit *exit, uint64_t target)
{
    struct emitter room = {translator->shared, exit->link + sizeof exit->link};
    uint32_t arm = room.at, link = exit->link;
    exit->link = emit_arm(translator, &room, exit->source, target, exit->stub);
    assert(room.at - arm <= INLINE_ARM_BYTES);
    open_room(translator, link, MOV_ECX);
    if (exit->express && !flags_are_read(translator->space, target))
        add_express(translator, exit, target);
    return arm;
}

//      mov   ecx, 0
//      crc32 ecx, dword gs:[GS_TARGET] ; the one hash that leaves the flags alone
//      movzx ecx, cl
//      jmp   [table + rcx * 8]
static void add_table(struct translator *translator, struct exit *exit)
{
    exit->table = translator->tables_used;
    translator->tables_used += TABLE_SIZE;
    for (size_t i = 0; i < TABLE_SIZE; i++)
        translator->shared->cache.tables[exit->table + i] = exit->stub;

    struct emitter *out = &translator->hot;
    uint32_t lookup = out->at;
    EMIT(out, MOV_ECX, 0, 0, 0, 0, 0x65, 0xf2, 0x0f, 0x38, 0xf1, 0x0c, 0x25);
    emit_u32(out, GS_TARGET);
    EMIT(out, 0x0f, 0xb6, 0xc9, 0xff, 0x24, 0xcd);
    emit_u32(out, HOST_ADDRESS(cache.tables) + exit->table * (uint32_t)sizeof(uint64_t));
    link_redirect(translator->shared, exit->link, lookup);
}

__attribute__((target("sse4.2"))) static uint32_t bucket_of(uint64_t target)
{
    return __builtin_ia32_crc32si(0, (uint32_t)target) % TABLE_SIZE;
}

uint32_t indirect_add_arm(struct translator *translator, struct exit *exit, uint64_t target)
{
    if (exit->arms++ == 0 && is_near(target))
        return add_inline_arm(translator, exit, target);
    if (!exit->table)
        add_table(translator, exit);

    uint64_t *head = &translator->shared->cache.tables[exit->table + bucket_of(target)];
    uint32_t arm = translator->hot.at;
    emit_arm(translator, &translator->hot, exit->source, target, (uint32_t)*head);
    *head = arm;
    return arm;
}
