#include "instrument/heapcheck/accesses.h"

#include <string.h>
#include <sys/param.h>

enum {
    WORD_BYTES = 8,
    VECTOR_BITS = 128,
    LOWEST_GLOBAL = 1 << 16, // a displacement from here on may be an address
};

//      mov   rcx, query
//      mov   qword gs:[GS_RESUME], resume
//      (leave)
void heap_emit_query(struct emitter *out, union heap_query query, uint32_t resume)
{
    emit_constant(out, RCX, query.bits);
    emit_leave_and_resume(out, EXIT_CLIENT + CLIENT_HEAPCHECK, resume);
}

void heap_emit_query_always(struct translator *translator, union heap_query query)
{
    emit_save(&translator->hot, GS_SPILL, RCX);
    emit_jump(&translator->hot, translator->cold.at);
    heap_emit_query(&translator->cold, query, translator->hot.at);
}

static bool is_general(ZydisRegister name)
{
    return name >= ZYDIS_REGISTER_RAX && name <= ZYDIS_REGISTER_R15;
}

bool heap_can_address(const ZydisDecodedOperand *operand)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && memory->type == ZYDIS_MEMOP_TYPE_MEM &&
           (memory->base || memory->index) && (!memory->base || is_general(memory->base)) &&
           (!memory->index || is_general(memory->index)) && memory->segment != ZYDIS_REGISTER_FS;
}

// A fixed place in a frame, in a module or in thread-local data is the compiler's own choice.
static bool needs_check(const ZydisDecodedOperand *operand, struct access_rules rules)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    return heap_can_address(operand) && (memory->base != ZYDIS_REGISTER_RSP || memory->index) &&
           (memory->base || rules.has_global_marks) && operand->size >= 8 &&
           operand->size / 8 <= MAX_ACCESS_BYTES;
}

void heap_emit_address(struct emitter *out, const ZydisDecodedOperandMem *memory)
{
    struct effective_address address = {register_number(memory->base),
                                        register_number(memory->index), memory->scale,
                                        (int32_t)memory->disp.value};
    emit_address(out, address, true);
}

// The register whose sign bits choose the elements, for the masked moves before AVX-512.
static ZydisRegister sign_mask(const struct instruction *instruction,
                               const ZydisDecodedOperand *operands)
{
    switch (instruction->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_VMASKMOVPS:
    case ZYDIS_MNEMONIC_VMASKMOVPD:
    case ZYDIS_MNEMONIC_VPMASKMOVD:
    case ZYDIS_MNEMONIC_VPMASKMOVQ:
    case ZYDIS_MNEMONIC_MASKMOVDQU:
    case ZYDIS_MNEMONIC_VMASKMOVDQU:
    case ZYDIS_MNEMONIC_MASKMOVQ:
        return operands[1].reg.value;
    default:
        return ZYDIS_REGISTER_NONE;
    }
}

// For a masked access, amends the query and emits:
//      kmov  rcx, mask                 ; or pmovmskb
//      mov   gs:[GS_MASK], rcx
static void emit_mask(struct emitter *out, const struct instruction *instruction,
                      const ZydisDecodedOperand *operands, union heap_query *query)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    ZydisRegister signs = sign_mask(instruction, operands), bits = decoded->avx.mask.reg;
    if (signs) {
        ZydisRegisterClass class = ZydisRegisterGetClass(signs);
        unsigned id = (unsigned)ZydisRegisterGetId(signs);
        query->action = ACTION_BY_SIGNS;
        if (decoded->opcode == 0xf7) // maskmovq and maskmovdqu go by bytes
            query->element = 1;
        if (class == ZYDIS_REGCLASS_MMX)
            EMIT(out, 0x0f);
        else
            EMIT(out, 0xc4, id < 8 ? 0xe1 : 0xc1, class == ZYDIS_REGCLASS_YMM ? 0x7d : 0x79);
        EMIT(out, 0xd7, (uint8_t)(0xc8 | id % 8));
    } else if (bits > ZYDIS_REGISTER_K0 && bits <= ZYDIS_REGISTER_K7) {
        bool packs = decoded->meta.category == ZYDIS_CATEGORY_COMPRESS ||
                     decoded->meta.category == ZYDIS_CATEGORY_EXPAND;
        query->action = packs ? ACTION_PACKED : ACTION_BY_BITS;
        // Only a CPU that has instructions with over 16 elements has kmovq.
        EMIT(out, 0xc4, 0xe1, query->size / query->element > 16 ? 0xfb : 0x78, 0x93,
             (uint8_t)(0xc8 | (bits - ZYDIS_REGISTER_K0)));
    } else {
        return;
    }
    emit_save(out, GS_MASK, RCX);
}

// An aligned vector cannot fault if its first byte does not, and scanning loops rely on that. They
// do not use the moves that are made for unaligned data, as an inlined memcpy does.
static uint8_t flags_of(const struct instruction *instruction, const ZydisDecodedOperand *operand,
                        struct access_rules rules)
{
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
        return QUERY_WRITES;
    if (rules.scans_by_words && operand->size / 8 == WORD_BYTES)
        return QUERY_LENIENT;
    const char *name = ZydisMnemonicGetString(instruction->decoded.mnemonic);
    bool takes_any_address = strstr(name, "movup") || strstr(name, "dqu");
    return operand->size >= VECTOR_BITS && !takes_any_address ? QUERY_LENIENT : 0;
}

// How one operand is tested.
struct tests {
    unsigned size;
    bool heap_only;         // it may be the store of a canary, which has just been marked
    bool dead_stack;        // whether it lies below rsp
    uint32_t global_filter; // or 0
    uint32_t query;         // where to go if a test fails
};

// A filter is addressed as the shadow is, from ARENA_BYTES above.
//      add   ecx, filter + ARENA_BYTES
static void emit_filter_base(struct emitter *out, uint32_t filter)
{
    EMIT(out, 0x81, 0xc1);
    emit_u32(out, (uint32_t)(filter + ARENA_BYTES));
}

//      cmp   rcx, INT32_MAX
//      ja    1f
//      and   ecx, GLOBAL_FILTER_BYTES - 1
//      (its base)
//      jmp   (to be set)
//  1:
static uint32_t emit_global_index(struct emitter *out, uint32_t filter)
{
    EMIT(out, REX_W, 0x81, 0xf9);
    emit_u32(out, INT32_MAX);
    uint32_t far = emit_short_jump(out, 0x70 | ABOVE);
    EMIT(out, 0x81, 0xe1);
    emit_u32(out, GLOBAL_FILTER_BYTES - 1);
    emit_filter_base(out, filter);
    uint32_t found = emit_short_jump(out, JUMP_SHORT);
    emit_short_target(out, far);
    return found;
}

//      sub   rcx, rsp
//      add   rcx, STACK_RED_ZONE + DEAD_STACK_BYTES
//      cmp   rcx, DEAD_STACK_BYTES
//      jb    query
//      lea   ecx, [rsp + rcx - STACK_RED_ZONE]    ; which has the low 16 bits as they were
static void emit_dead_stack_test(struct emitter *out, uint32_t query)
{
    _Static_assert(DEAD_STACK_BYTES % (1 << 16) == 0, "it need not be taken off again");
    EMIT(out, REX_W, 0x29, 0xe1, REX_W, 0x81, 0xc1);
    emit_u32(out, STACK_RED_ZONE + DEAD_STACK_BYTES);
    EMIT(out, REX_W, 0x81, 0xf9);
    emit_u32(out, DEAD_STACK_BYTES);
    emit_jump_if(out, BELOW, query);
    EMIT(out, 0x8d, 0x4c, 0x0c, (uint8_t)-STACK_RED_ZONE);
}

//      cmp   [rcx - ARENA_BYTES], 0    ; and so on, up to the last bytes
//      jne   query
static void emit_shadow_tests(struct emitter *out, unsigned size, uint32_t query)
{
    unsigned width = size >= 8 ? 8 : size >= 4 ? 4 : size >= 2 ? 2 : 1;
    for (unsigned done = 0; done < size; done += width) {
        EMIT(out, width == 2 ? 0x66 : width == 8 ? REX_W : REX, width == 1 ? 0x80 : 0x83, 0xb9);
        emit_u32(out, (uint32_t)(MIN(done, size - width) - ARENA_BYTES));
        EMIT(out, 0);
        emit_jump_if(out, NOT_EQUAL, query);
    }
}

// For the address in rcx, which is lost, as the flags are.
//      ror   rcx, 32
//      cmp   ecx, the arena's upper half
//      ror   rcx, 32                   ; leaves ZF alone
//      je    1f
//      (an index into a filter for globals, and a jump to 1f)
//      (a test for the stack below rsp)
//      movzx ecx, cx
//      (the base of STACK_FILTER)
//  1:  (shadow tests)
static void emit_tests(struct emitter *out, struct tests tests)
{
    EMIT(out, REX_W, 0xc1, 0xc9, 32, 0x81, 0xf9);
    emit_u32(out, (uint32_t)(ARENA_BASE >> 32));
    EMIT(out, REX_W, 0xc1, 0xc9, 32);
    uint32_t heap = emit_short_jump(out, 0x70 | (tests.heap_only ? NOT_EQUAL : EQUAL));
    if (tests.heap_only) {
        emit_shadow_tests(out, tests.size, tests.query);
        emit_short_target(out, heap);
        return;
    }
    uint32_t global = tests.global_filter ? emit_global_index(out, tests.global_filter) : 0;
    if (tests.dead_stack)
        emit_dead_stack_test(out, tests.query);
    EMIT(out, 0x0f, 0xb7, 0xc9);
    emit_filter_base(out, STACK_FILTER);
    emit_short_target(out, heap);
    if (global)
        emit_short_target(out, global);
    emit_shadow_tests(out, tests.size, tests.query);
}

static bool is_indexed(const ZydisDecodedOperandMem *memory)
{
    return memory->index || memory->disp.value >= LOWEST_GLOBAL;
}

static uint8_t nibble_of(ZydisRegister name)
{
    return (uint8_t)(name ? name - ZYDIS_REGISTER_RAX : ABSENT_REGISTER);
}

static struct tests tests_of(const struct cursor *at, const ZydisDecodedOperand *operand,
                             struct access_rules rules)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    struct location location;
    bool may_be_local =
        memory->base == ZYDIS_REGISTER_RBP && !memory->index && memory->disp.value < 0;
    struct tests tests = {operand->size / 8U, .query = at->translator->cold.at};
    tests.heap_only = may_be_local && tests.size == WORD_BYTES;
    // Stack probes go below rsp on purpose.
    tests.dead_stack =
        !may_be_local && memory->base != ZYDIS_REGISTER_RSP &&
        space_locate_traced(at->translator->space, at->instruction->address, &location);
    if (rules.has_global_marks)
        tests.global_filter =
            HOST_ADDRESS(clients.heapcheck) +
            (uint32_t)offsetof(struct heap_shared, global_filters[is_indexed(memory)]);
    return tests;
}

//      mov   gs:[GS_SPILL], rcx
//      lea   rcx, operand
//      (tests, which may lead to a query with the address in GS_TARGET)
//      mov   rcx, gs:[GS_SPILL]
static void emit_access_check(const struct cursor *at, const ZydisDecodedOperand *operands,
                              const ZydisDecodedOperand *operand, struct access_rules rules)
{
    struct emitter *out = &at->translator->hot, *cold = &at->translator->cold;
    uint8_t size = (uint8_t)(operand->size / 8), element = (uint8_t)(operand->element_size / 8);
    union heap_query query = {{heap_place(at->instruction->address), ACTION_ACCESS, size,
                               element ? element : size,
                               flags_of(at->instruction, operand, rules)}};
    bool keeps_flags = at->block->live_flags[at->index];
    emit_save(out, GS_SPILL, RCX);
    heap_emit_address(out, &operand->mem);
    if (keeps_flags)
        emit_save_flags(out, GS_MASK);
    emit_tests(out, tests_of(at, operand, rules));
    if (keeps_flags) {
        emit_load_flags(out, GS_MASK);
        emit_load_flags(cold, GS_MASK);
    }
    emit_load(cold, RCX, GS_SPILL);
    heap_emit_address(cold, &operand->mem);
    emit_save(cold, GS_TARGET, RCX);
    emit_mask(cold, at->instruction, operands, &query);
    if (query.action == ACTION_ACCESS && is_indexed(&operand->mem)) {
        query.action = ACTION_INDEXED;
        query.element =
            (uint8_t)(nibble_of(operand->mem.base) << 4 | nibble_of(operand->mem.index));
    }
    if (operand->mem.base == ZYDIS_REGISTER_RSP)
        query.flags |= QUERY_FROM_RSP;
    heap_emit_query(cold, query, out->at);
    emit_load(out, RCX, GS_SPILL);
}

// ACTION_ACCESS unless it is a repeated string instruction.
static enum heap_action repeat_of(const ZydisDecodedInstruction *decoded)
{
    bool unequal = decoded->attributes & ZYDIS_ATTRIB_HAS_REPNE;
    if (decoded->meta.category != ZYDIS_CATEGORY_STRINGOP || decoded->address_width != 64 ||
        !(unequal || (decoded->attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE))))
        return ACTION_ACCESS;
    switch (decoded->opcode & 0xfe) {
    case 0xa4:
        return ACTION_REP_MOVS;
    case 0xa6:
        return unequal ? ACTION_REPNE_CMPS : ACTION_REPE_CMPS;
    case 0xaa:
        return ACTION_REP_STOS;
    case 0xac:
        return ACTION_REP_LODS;
    default:
        return unequal ? ACTION_REPNE_SCAS : ACTION_REPE_SCAS;
    }
}

// The loader has string routines of its own, which have no symbols. It handles no input.
static bool is_in_loader(const struct space *space, uint64_t address)
{
    const struct loaded_module *loaded = space_find(space, address);
    return loaded && loaded->module->role == MODULE_LOADER;
}

void heap_accesses_emit(const struct cursor *at, struct access_rules rules)
{
    struct translator *translator = at->translator;
    const struct instruction *instruction = at->instruction;
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    if (instruction_moves_no_data(instruction) ||
        is_in_loader(translator->space, instruction->address))
        return;
    enum heap_action repeat = repeat_of(decoded);
    if (repeat != ACTION_ACCESS) {
        uint8_t step = decoded->opcode & 1 ? decoded->operand_width / 8 : 1;
        heap_emit_query_always(translator, (union heap_query){{heap_place(instruction->address),
                                                               (uint8_t)repeat, .element = step}});
        return;
    }
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    instruction_operands(instruction, operands);
    for (size_t i = 0; i < decoded->operand_count; i++)
        if (needs_check(&operands[i], rules))
            emit_access_check(at, operands, &operands[i], rules);
}
