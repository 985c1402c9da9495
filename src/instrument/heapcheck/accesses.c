#include "instrument/heapcheck/accesses.h"

#include <string.h>

enum {
    NO_INDEX = 4, // in a SIB byte
    VECTOR_BITS = 128,
};

//      mov   rcx, query
//      mov   qword gs:[GS_RESUME], resume
//      (leave)
void heap_emit_query(struct emitter *out, union heap_query query, uint32_t resume)
{
    emit_constant(out, RCX, query.bits);
    emit_set(out, GS_RESUME, resume);
    emit_leave(out, EXIT_CLIENT + CLIENT_HEAPCHECK);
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

// The stack, globals and thread-local data are no part of the heap.
static bool may_be_in_heap(const ZydisDecodedOperand *operand)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && memory->type == ZYDIS_MEMOP_TYPE_MEM &&
           is_general(memory->base) && memory->base != ZYDIS_REGISTER_RSP &&
           (memory->index == ZYDIS_REGISTER_NONE || is_general(memory->index)) &&
           memory->segment != ZYDIS_REGISTER_FS && operand->size >= 8 &&
           operand->size / 8 <= MAX_ACCESS_BYTES;
}

// lea rcx, [base + index * scale + displacement]
static void emit_address(struct emitter *out, const ZydisDecodedOperandMem *memory)
{
    unsigned base = memory->base - ZYDIS_REGISTER_RAX;
    unsigned index = memory->index ? memory->index - ZYDIS_REGISTER_RAX : NO_INDEX;
    unsigned scale = memory->index ? (unsigned)__builtin_ctz(memory->scale) : 0;
    EMIT(out, (uint8_t)(0x48 | index / 8 << 1 | base / 8), 0x8d, 0x8c,
         (uint8_t)(scale << 6 | index % 8 << 3 | base % 8));
    emit_u32(out, (uint32_t)memory->disp.value);
}

// Falls through if the shadow of these 1, 2, 4 or 8 bytes is zero.
//      mov   rcx, gs:[GS_TARGET]
//      movzx ecx, [rcx + offset - ARENA_BYTES]
//      jrcxz 1f
//      jmp   otherwise
//  1:
static void emit_shadow_test(struct emitter *out, unsigned offset, unsigned width,
                             uint32_t otherwise)
{
    emit_load(out, RCX, GS_TARGET);
    if (width <= 2)
        EMIT(out, 0x0f, width == 1 ? 0xb6 : 0xb7, 0x89);
    else
        EMIT(out, width == 4 ? 0x40 : 0x48, 0x8b, 0x89);
    emit_u32(out, (uint32_t)(offset - ARENA_BYTES));
    EMIT(out, JRCXZ, JUMP_BYTES);
    emit_jump(out, otherwise);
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
static uint8_t flags_of(const struct instruction *instruction, const ZydisDecodedOperand *operand)
{
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
        return QUERY_WRITES;
    const char *name = ZydisMnemonicGetString(instruction->decoded.mnemonic);
    bool takes_any_address = strstr(name, "movup") || strstr(name, "dqu");
    return operand->size >= VECTOR_BITS && !takes_any_address ? QUERY_LENIENT : 0;
}

// These two go on at their end if the address in rcx lies outside the arena, or if the shadow of
// its first and last `width` bytes is zero. Otherwise they go to `query`, with it in GS_TARGET.

// For where the flags are live.
//      mov   gs:[GS_TARGET], rcx
//      mov   ecx, gs:[GS_TARGET + 4]
//      lea   ecx, [rcx - the arena's upper half]
//      jrcxz 1f
//      jmp   2f
//  1:  (shadow tests)
//  2:
static void emit_careful_tests(struct emitter *out, unsigned size, unsigned width, uint32_t query)
{
    emit_save(out, GS_TARGET, RCX);
    EMIT(out, 0x65, 0x8b, 0x0c, 0x25);
    emit_u32(out, GS_TARGET + 4);
    EMIT(out, 0x8d, 0x89);
    emit_u32(out, -(uint32_t)(ARENA_BASE >> 32));
    EMIT(out, JRCXZ, 2, JUMP_SHORT, 0);
    uint32_t tests = out->at;
    emit_shadow_test(out, 0, width, query);
    if (size > width)
        emit_shadow_test(out, size - width, width, query);
    emit_short_target(out, tests);
}

//      ror   rcx, 32
//      cmp   ecx, the arena's upper half
//      jne   1f
//      ror   rcx, 32
//      cmp   [rcx - ARENA_BYTES], 0    ; and likewise for the last bytes
//      jne   query                     ; which saves rcx
//  1:
static void emit_fast_tests(struct emitter *out, unsigned size, unsigned width, uint32_t query)
{
    EMIT(out, REX_W, 0xc1, 0xc9, 32, 0x81, 0xf9);
    emit_u32(out, (uint32_t)(ARENA_BASE >> 32));
    EMIT(out, 0x70 | NOT_EQUAL, 0);
    uint32_t tests = out->at;
    EMIT(out, REX_W, 0xc1, 0xc9, 32);
    for (unsigned last = 0; last <= (size > width); last++) {
        EMIT(out, width == 2 ? 0x66 : width == 8 ? REX_W : 0x40, width == 1 ? 0x80 : 0x83, 0xb9);
        emit_u32(out, (uint32_t)((uint64_t)last * (size - width) - ARENA_BYTES));
        EMIT(out, 0);
        emit_jump_if(out, NOT_EQUAL, query);
    }
    emit_short_target(out, tests);
}

//      mov   gs:[GS_SPILL], rcx
//      lea   rcx, operand
//      (tests, which may lead to a query)
//      mov   rcx, gs:[GS_SPILL]
static void emit_access_check(const struct cursor *at, const ZydisDecodedOperand *operands,
                              const ZydisDecodedOperand *operand)
{
    struct emitter *out = &at->translator->hot, *cold = &at->translator->cold;
    uint8_t size = (uint8_t)(operand->size / 8), element = (uint8_t)(operand->element_size / 8);
    unsigned width = size >= 8 ? 8 : size >= 4 ? 4 : size >= 2 ? 2 : 1;
    union heap_query query = {{heap_place(at->instruction->address), ACTION_ACCESS, size,
                               element ? element : size, flags_of(at->instruction, operand)}};
    emit_save(out, GS_SPILL, RCX);
    emit_address(out, &operand->mem);
    if (at->block->live_flags[at->index]) {
        emit_careful_tests(out, size, width, cold->at);
    } else {
        emit_fast_tests(out, size, width, cold->at);
        emit_save(cold, GS_TARGET, RCX);
    }
    emit_mask(cold, at->instruction, operands, &query);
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

void heap_accesses_emit(const struct cursor *at)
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
        if (may_be_in_heap(&operands[i]))
            emit_access_check(at, operands, &operands[i]);
}
