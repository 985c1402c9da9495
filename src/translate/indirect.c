#include "translate/indirect.h"

#include <assert.h>

#include "translate/links.h"
#include "translate/relocate.h"
#include "translate/trace.h"

enum {
    TABLE_SIZE = 256,
    MARK_BYTES = 7,
    // For a near destination: the guard, two marks, a count without flags, rcx's reload, a jump.
    INLINE_ARM_BYTES = 23 + 2 * MARK_BYTES + 15 + 9 + JUMP_BYTES,
    // A compare and its branch, a push, two marks, a count, a jump.
    FAST_PATH_BYTES = 20 + 5 + 2 * MARK_BYTES + 6 + JUMP_BYTES,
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
    exit.has_room = true;
    exit.link = emit_jump(&translator->hot, exit.stub);
    translator->hot.at += INLINE_ARM_BYTES;
    emit_load(&translator->cold, RCX, GS_SPILL);
    links_add_exit(translator, exit);
}

void indirect_emit_dispatch(struct translator *translator)
{
    emit_arms(translator, (struct exit){.kind = EXIT_INDIRECT});
}

//      (room for a fast path)
//      mov   gs:[GS_SPILL], rcx
//      mov   rcx, operand
//      mov   gs:[GS_TARGET], rcx
//      push  next                      ; for a call
//      (arms)
void indirect_emit_branch(struct translator *translator, const struct instruction *branch,
                          bool follows_add)
{
    struct emitter *out = &translator->hot;
    bool calls = branch->flow == FLOW_INDIRECT_CALL;
    uint64_t pointer = 0;
    size_t size;
    struct exit exit = {EXIT_INDIRECT, .source = branch->address};
    exit.may_use_flags = instruction_branches_by_global(branch, &pointer) || calls || follows_add;
    bool is_far = !is_near(branch->next) ||
                  (instruction_names_address(branch, &pointer) && !is_near(pointer));
    if (exit.may_use_flags && !is_far && !translator->tracer &&
        space_code(translator->space, branch->address, &size)) {
        exit.fast_path = emit_jump(out, out->at + JUMP_BYTES + FAST_PATH_BYTES);
        out->at += FAST_PATH_BYTES;
    }
    links_add_point(translator, branch->address, NO_GROUP, RCX);
    if (translator->tracer)
        translator->tracer->indirect(translator, branch);
    emit_save(out, GS_SPILL, RCX);
    relocate_branch_operand(out, branch);
    emit_save(out, GS_TARGET, RCX);
    if (calls)
        emit_push(out, branch->next);
    emit_arms(translator, exit);
}

// Counts the edge, and goes on at its end. Code that is new follows directly.
static void emit_arrival(struct translator *translator, struct emitter *out,
                         const struct exit *exit, uint64_t target, bool has_spilled)
{
    uint32_t slot = translator_slot(translator, exit->source, target), marked = NO_GROUP;
    if (slot != NO_SLOT) {
        bool dead = !has_spilled || flags_are_dead(translator->space, target, FLAGS_OF_INC);
        translator->counter->emit_count(out, slot, dead ? MAY_USE_FLAGS : MAY_USE_RCX, &marked);
    }
    if (has_spilled)
        emit_load(out, RCX, GS_SPILL);

    const struct point *point = links_find(translator, target);
    const struct loaded_module *caller = space_find(translator->space, exit->source);
    if (target == translator->at_exit && caller && caller->module->role == MODULE_LATE_LIBRARY &&
        !caller->module->traced) {
        emit_jump(out, translator->does_nothing);
    } else if (point) {
        emit_mark(out, point->marked, &marked);
        emit_jump(out, point->host);
    } else {
        assert(out == &translator->hot);
        trace_emit(translator, target, marked);
    }
}

//      cmp   qword gs:[GS_TARGET], target      ; or a guard
//      jne   otherwise
//      (count)
//      mov   rcx, gs:[GS_SPILL]
//      jmp   destination
static uint32_t emit_arm(struct translator *translator, struct emitter *out,
                         const struct exit *exit, uint64_t target, uint32_t otherwise)
{
    uint32_t link;
    if (exit->may_use_flags && is_near(target)) {
        EMIT(out, 0x65, REX_W, 0x81, 0x3c, 0x25);
        emit_u32(out, GS_TARGET);
        emit_u32(out, (uint32_t)target);
        link = emit_jump_if(out, NOT_EQUAL, otherwise);
    } else {
        link = emit_guard(out, GUARD_TARGET, target, otherwise);
    }
    emit_arrival(translator, out, exit, target, true);
    return link;
}

// Most branches only ever go to one place:
//      cmp   operand, target
//      jne   the ordinary way
//      push  next                      ; for a call
//      (count)
//      jmp   destination
static void add_fast_path(struct translator *translator, const struct exit *exit, uint64_t target)
{
    struct emitter room = {translator->shared, exit->fast_path + sizeof exit->fast_path};
    uint32_t ordinary = link_target(translator->shared, exit->fast_path);
    struct instruction branch;
    instruction_fetch(&branch, translator->space, exit->source);
    relocate_branch_compare(&room, &branch, (uint32_t)target);
    emit_jump_if(&room, NOT_EQUAL, ordinary);
    if (branch.flow == FLOW_INDIRECT_CALL)
        emit_push(&room, branch.next);
    emit_arrival(translator, &room, exit, target, false);
    assert(room.at <= ordinary);
    open_room(translator, exit->fast_path, TEST_EAX);
}

static uint32_t add_first_arm(struct translator *translator, struct exit *exit, uint64_t target)
{
    if (!links_find(translator, target))
        trace_emit(translator, target, NO_GROUP);
    if (exit->fast_path && exit->may_use_flags) {
        // The branch is past the fast path this once.
        uint32_t arrival = translator->cold.at;
        emit_arrival(translator, &translator->cold, exit, target, true);
        add_fast_path(translator, exit, target);
        return arrival;
    }
    struct emitter room = {translator->shared, exit->link + sizeof exit->link};
    uint32_t arm = room.at, link = exit->link;
    exit->link = emit_arm(translator, &room, exit, target, exit->stub);
    exit->has_room = false;
    assert(room.at - arm <= INLINE_ARM_BYTES);
    open_room(translator, link, MOV_ECX);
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

    struct emitter room = {translator->shared, exit->link + sizeof exit->link};
    struct emitter *out = exit->has_room ? &room : &translator->hot;
    uint32_t lookup = out->at;
    EMIT(out, MOV_ECX, 0, 0, 0, 0, 0x65, 0xf2, 0x0f, 0x38, 0xf1, 0x0c, 0x25);
    emit_u32(out, GS_TARGET);
    EMIT(out, 0x0f, 0xb6, 0xc9, 0xff, 0x24, 0xcd);
    emit_u32(out, HOST_ADDRESS(cache.tables) + exit->table * (uint32_t)sizeof(uint64_t));
    if (exit->has_room)
        open_room(translator, exit->link, MOV_ECX);
    else
        link_redirect(translator->shared, exit->link, lookup);
}

__attribute__((target("sse4.2"))) static uint32_t bucket_of(uint64_t target)
{
    return __builtin_ia32_crc32si(0, (uint32_t)target) % TABLE_SIZE;
}

uint32_t indirect_add_arm(struct translator *translator, struct exit *exit, uint64_t target)
{
    if (exit->arms++ == 0) {
        exit->may_use_flags &= !flags_may_pass(translator->space, target);
        if (is_near(target))
            return add_first_arm(translator, exit, target);
    }
    if (!exit->table)
        add_table(translator, exit);

    uint64_t *head = &translator->shared->cache.tables[exit->table + bucket_of(target)];
    uint32_t arm = translator->hot.at;
    emit_arm(translator, &translator->hot, exit, target, (uint32_t)*head);
    *head = arm;
    return arm;
}
