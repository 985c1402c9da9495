#include "instrument/cmplog/probes.h"

enum {
    RIP_RELATIVE = 5,                      // in a ModRM byte, with no base
    DISPLACED = 0x80,                      // likewise: a base, and 32 bits of displacement
    STACK_REGISTERS = 1 << RSP | 1 << RBP, // which as bases need longer encodings
};

#define MAP_ADDRESS(member)                                                                        \
    (HOST_ADDRESS(clients.cmplog) + (uint32_t)offsetof(struct cmp_map, member))
#define RECORD_FIELD(field) (MAP_ADDRESS(records) + (uint32_t)offsetof(struct value_record, field))

void cmplog_probes_close(struct cmplog_probes *probes)
{
    sites_close(&probes->sites);
    idioms_close(&probes->idioms);
}

// A comparison names at most three registers, so two of the low eight are always to be had.
static unsigned take_register(unsigned *taken)
{
    unsigned reg = (unsigned)__builtin_ctz(~*taken);
    *taken |= 1U << reg;
    return reg;
}

static uint8_t modrm(unsigned mode, unsigned reg, unsigned base)
{
    return (uint8_t)(mode | reg % 8 << 3 | base);
}

// The bits X and B of a REX prefix, which VEX holds inverted.
static unsigned address_extensions(const ZydisDecodedInstruction *decoded)
{
    if (decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX)
        return (decoded->raw.vex.X * 2U + decoded->raw.vex.B) ^ 3;
    return decoded->raw.rex.X * 2U + decoded->raw.rex.B;
}

// movzx or mov, from the instruction's own memory operand.
static void emit_fetch(struct emitter *out, const struct instruction *instruction, unsigned width,
                       unsigned reg)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    uint64_t address;
    bool relative = instruction_names_address(instruction, &address);
    if (relative)
        emit_constant(out, reg, address);
    if (decoded->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS)
        EMIT(out, 0x64);
    if (decoded->attributes & ZYDIS_ATTRIB_HAS_ADDRESSSIZE)
        EMIT(out, 0x67);
    unsigned extensions = relative ? 0 : address_extensions(decoded);
    EMIT(out, (uint8_t)((width == sizeof(uint64_t) ? REX_W : REX) | extensions));
    if (width < sizeof(uint32_t))
        EMIT(out, 0x0f, width == 1 ? 0xb6 : 0xb7);
    else
        EMIT(out, 0x8b);

    if (relative) {
        EMIT(out, modrm(0, reg, reg));
        return;
    }
    size_t rest = decoded->raw.modrm.offset + 1U;
    EMIT(out, modrm(decoded->raw.modrm.mod * 64U, reg, decoded->raw.modrm.rm));
    emit_bytes(out, instruction->bytes + rest,
               decoded->length - decoded->raw.imm[0].size / 8 - rest);
}

//      mov   [field + cursor], operand         ; or movq
static void emit_store(struct emitter *out, uint32_t field, unsigned cursor,
                       const ZydisDecodedOperand *operand, unsigned fetched)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return;
    bool in_memory = operand->type == ZYDIS_OPERAND_TYPE_MEMORY;
    if (!in_memory && ZydisRegisterGetClass(operand->reg.value) == ZYDIS_REGCLASS_XMM) {
        unsigned xmm = operand->reg.value - ZYDIS_REGISTER_XMM0;
        EMIT(out, 0x66, (uint8_t)(REX | xmm / 8 << 2), 0x0f, 0xd6, modrm(DISPLACED, xmm, cursor));
    } else {
        unsigned reg = in_memory ? fetched : register_number(operand->reg.value);
        EMIT(out, (uint8_t)(REX_W | reg / 8 << 2), 0x89, modrm(DISPLACED, reg, cursor));
    }
    emit_u32(out, field);
}

//      mov   cursor, [end]
//      cmp   cursor, the last place for a record
//      ja    1f
//      mov   [left + cursor], left
//      mov   [right + cursor], right
//      mov   [site + cursor], id
//      movzx value, byte [turn]
//      mov   [turn + cursor], value
//      add   cursor, the record's size
//      mov   [end], cursor
//  1:
static void emit_append(struct emitter *out, const struct idiom *idiom, uint32_t id,
                        unsigned cursor, unsigned value)
{
    EMIT(out, 0x8b, modrm(0, cursor, RIP_RELATIVE));
    emit_link(out, MAP_ADDRESS(run.end));
    EMIT(out, 0x81, modrm(0xc0, 7, cursor));
    emit_u32(out, CMP_MAP_BYTES - sizeof(struct value_record));
    uint32_t full = emit_jump_if(out, ABOVE, 0);

    emit_store(out, RECORD_FIELD(left), cursor, &idiom->left, value);
    emit_store(out, RECORD_FIELD(right), cursor, &idiom->right, value);
    EMIT(out, 0xc7, modrm(DISPLACED, 0, cursor));
    emit_u32(out, RECORD_FIELD(site));
    emit_u32(out, id);
    EMIT(out, 0x0f, 0xb6, modrm(0, value, RIP_RELATIVE));
    emit_link(out, MAP_ADDRESS(turns) + id);
    EMIT(out, 0x89, modrm(DISPLACED, value, cursor));
    emit_u32(out, RECORD_FIELD(turn));

    EMIT(out, 0x83, modrm(0xc0, 0, cursor), sizeof(struct value_record));
    EMIT(out, 0x89, modrm(0, cursor, RIP_RELATIVE));
    emit_link(out, MAP_ADDRESS(run.end));
    link_redirect(out->shared, full, out->at);
}

// The instruction is about to set all the flags, so they are free. If the fetch faults, the
// instruction would have, and the point lays the blame on it.
//      cmp   byte [turn], OPERANDS_PER_SITE
//      jae   1f
//      dec   dword [turns_to_skip]
//      jns   1f
//      mov   gs:[GS_SPILL], value
//      movzx value, memory operand
//      mov   gs:[GS_TARGET], cursor
//      (append)
//      inc   byte [turn]
//      mov   cursor, gs:[GS_TARGET]
//      mov   value, gs:[GS_SPILL]
//  1:
static void emit_inline(const struct cursor *at, const struct idiom *idiom, uint32_t id)
{
    const struct instruction *instruction = at->instruction;
    struct emitter *out = &at->translator->hot;
    unsigned taken = instruction_registers(instruction) | STACK_REGISTERS;
    unsigned value = take_register(&taken), cursor = take_register(&taken);
    uint32_t turn = MAP_ADDRESS(turns) + id;

    cursor_add_point(at, value);
    EMIT(out, 0x80, modrm(0, 7, RIP_RELATIVE));
    emit_link(out, turn - 1); // rip is past the immediate
    EMIT(out, OPERANDS_PER_SITE);
    uint32_t enough = emit_jump_if(out, ABOVE_OR_EQUAL, 0);
    EMIT(out, 0xff, modrm(0, 1, RIP_RELATIVE));
    emit_link(out, MAP_ADDRESS(turns_to_skip));
    uint32_t too_early = emit_jump_if(out, NOT_SIGN, 0);

    emit_save(out, GS_SPILL, value);
    if (idiom->left.type == ZYDIS_OPERAND_TYPE_MEMORY ||
        idiom->right.type == ZYDIS_OPERAND_TYPE_MEMORY)
        emit_fetch(out, instruction, idiom->site.width, value);
    emit_save(out, GS_TARGET, cursor);
    emit_append(out, idiom, id, cursor, value);
    EMIT(out, 0xfe, modrm(0, 0, RIP_RELATIVE));
    emit_link(out, turn);
    emit_load(out, cursor, GS_TARGET);
    emit_load(out, value, GS_SPILL);
    link_redirect(out->shared, enough, out->at);
    link_redirect(out->shared, too_early, out->at);
}

// Here the flags may be live.
//      mov   gs:[GS_SPILL], rcx
//      movzx ecx, byte [turn]
//      lea   ecx, [rcx - OPERANDS_PER_SITE]
//      jrcxz 1f
//      jmp   cold
//  1:  mov   rcx, gs:[GS_SPILL]
//  2:
// cold:
//      mov   rcx, gs:[GS_SPILL]
//      (leave with the request, and resume at 2)
static void emit_request(struct translator *translator, union cmp_map_request request)
{
    struct emitter *out = &translator->hot, *cold = &translator->cold;
    emit_save(out, GS_SPILL, RCX);
    if (request.action != RECORD_SIZE) { // every allocation counts
        EMIT(out, 0x0f, 0xb6, modrm(0, RCX, RIP_RELATIVE));
        emit_link(out, MAP_ADDRESS(turns) + request.site);
        EMIT(out, 0x8d, 0x49, (uint8_t)-OPERANDS_PER_SITE, JRCXZ, JUMP_BYTES);
    }
    emit_jump(out, cold->at);
    emit_load(out, RCX, GS_SPILL);

    emit_load(cold, RCX, GS_SPILL);
    emit_set(cold, GS_TARGET, request.word);
    emit_leave_and_resume(cold, EXIT_CLIENT + CLIENT_CMPLOG, out->at);
}

void cmplog_probes_emit(struct cmplog_probes *probes, const struct cursor *at)
{
    struct translator *translator = at->translator;
    const struct instruction *instruction = at->instruction;
    const struct space *space = translator->space;
    struct location location;
    struct idiom idiom;
    size_t size;
    // A site stands for one instruction, so code that may change has none.
    if (!space_locate_traced(space, instruction->address, &location) ||
        !space_code(space, instruction->address, &size) ||
        !idioms_recognise(&probes->idioms, space, instruction, &idiom))
        return;

    idiom.site.passed = translator_slot(translator, idiom.branch.address, idiom.branch.next);
    idiom.site.taken = translator_slot(translator, idiom.branch.address, idiom.branch.target);
    uint32_t id;
    if (!sites_put(&probes->sites, instruction->address, idiom.site, &id))
        return;

    if (idiom.site.form == SITE_COMPARE || idiom.site.form == SITE_TEST ||
        idiom.site.form == SITE_FLOAT) {
        emit_inline(at, &idiom, id);
    } else {
        idiom.request.site = id % MAX_SITES;
        emit_request(translator, idiom.request);
    }
    cursor_settle(at);
}
