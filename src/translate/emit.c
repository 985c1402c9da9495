#include "translate/emit.h"

#include <string.h>

enum {
    GS = 0x65,
    ABSOLUTE = 0x25, // the SIB byte for a bare 32-bit address
    NO_INDEX = 4,    // in a SIB byte
    NO_BASE = 5,
};

static uint8_t *our_address(struct shared *shared, uint32_t host)
{
    return (uint8_t *)shared + (host - SHARED_BASE);
}

void emit_bytes(struct emitter *out, const void *bytes, size_t size)
{
    memcpy(our_address(out->shared, out->at), bytes, size);
    out->at += (uint32_t)size;
}

void emit_u32(struct emitter *out, uint32_t value)
{
    emit_bytes(out, &value, sizeof value);
}

uint32_t emit_link(struct emitter *out, uint32_t target)
{
    uint32_t link = out->at;
    link_redirect(out->shared, link, target);
    out->at += sizeof link;
    return link;
}

void link_redirect(struct shared *shared, uint32_t link, uint32_t target)
{
    // One store, as another thread of the guest's may be about to take the branch.
    uint32_t displacement = target - link - (uint32_t)sizeof link;
    memcpy(our_address(shared, link), &displacement, sizeof displacement);
}

void link_invert(struct shared *shared, uint32_t link, uint32_t target)
{
    *our_address(shared, link - 1) ^= 1;
    link_redirect(shared, link, target);
}

uint32_t link_target(struct shared *shared, uint32_t link)
{
    uint32_t displacement;
    memcpy(&displacement, our_address(shared, link), sizeof displacement);
    return link + (uint32_t)sizeof link + displacement;
}

uint32_t emit_short_jump(struct emitter *out, uint8_t opcode)
{
    EMIT(out, opcode, 0);
    return out->at;
}

void emit_short_target(const struct emitter *out, uint32_t jump_end)
{
    *our_address(out->shared, jump_end - 1) = (uint8_t)(out->at - jump_end);
}

uint32_t emit_jump(struct emitter *out, uint32_t target)
{
    EMIT(out, 0xe9);
    return emit_link(out, target);
}

uint32_t emit_jump_if(struct emitter *out, unsigned condition, uint32_t target)
{
    EMIT(out, 0x0f, (uint8_t)(0x80 | condition));
    return emit_link(out, target);
}

static void emit_gs_move(struct emitter *out, uint8_t opcode, unsigned reg, uint32_t slot)
{
    EMIT(out, GS, (uint8_t)(REX_W | reg / 8 << 2), opcode, (uint8_t)(reg % 8 << 3 | 4), ABSOLUTE);
    emit_u32(out, slot);
}

void emit_save(struct emitter *out, uint32_t slot, unsigned reg)
{
    emit_gs_move(out, 0x89, reg, slot);
}

void emit_load(struct emitter *out, unsigned reg, uint32_t slot)
{
    emit_gs_move(out, 0x8b, reg, slot);
}

void emit_set(struct emitter *out, uint32_t slot, uint64_t value)
{
    emit_gs_move(out, 0xc7, 0, slot);
    emit_u32(out, (uint32_t)value);
    if (is_near(value))
        return;
    EMIT(out, GS, 0xc7, 0x04, ABSOLUTE); // mov dword gs:[slot + 4], high
    emit_u32(out, slot + 4);
    emit_u32(out, (uint32_t)(value >> 32));
}

void emit_constant(struct emitter *out, unsigned reg, uint64_t value)
{
    EMIT(out, (uint8_t)(REX_W | reg / 8), (uint8_t)(0xb8 | reg % 8));
    emit_bytes(out, &value, sizeof value);
}

void emit_address(struct emitter *out, struct effective_address address, bool whole)
{
    bool has_base = address.base != NO_REGISTER, has_index = address.index != NO_REGISTER;
    unsigned base = has_base ? address.base : NO_BASE, index = has_index ? address.index : NO_INDEX;
    unsigned scale = has_index ? (unsigned)__builtin_ctz(address.scale) : 0;
    EMIT(out, (uint8_t)((whole ? REX_W : REX) | index / 8 << 1 | base / 8), 0x8d,
         has_base ? 0x8c : 0x0c, (uint8_t)(scale << 6 | index % 8 << 3 | base % 8));
    emit_u32(out, (uint32_t)address.displacement);
}

//      mov   gs:[slot], rax
//      lahf
//      seto  al
void emit_save_flags(struct emitter *out, uint32_t slot)
{
    emit_save(out, slot, RAX);
    EMIT(out, 0x9f, 0x0f, 0x90, 0xc0);
}

//      add   al, 127                   ; overflows if al is 1
//      sahf
//      mov   rax, gs:[slot]
void emit_load_flags(struct emitter *out, uint32_t slot)
{
    EMIT(out, 0x04, INT8_MAX, 0x9e);
    emit_load(out, RAX, slot);
}

void emit_pop(struct emitter *out, int32_t bytes)
{
    if (bytes >= INT8_MIN && bytes <= INT8_MAX) {
        EMIT(out, REX_W, 0x8d, 0x64, 0x24, (uint8_t)bytes);
    } else {
        EMIT(out, REX_W, 0x8d, 0xa4, 0x24);
        emit_u32(out, (uint32_t)bytes);
    }
}

//      push  low                       ; if this faults, rsp is as it was
//      mov   dword [rsp + 4], high     ; for a far address
void emit_push(struct emitter *out, uint64_t address)
{
    EMIT(out, 0x68);
    emit_u32(out, (uint32_t)address);
    if (is_near(address))
        return;
    EMIT(out, 0xc7, 0x44, 0x24, 4);
    emit_u32(out, (uint32_t)(address >> 32));
}

//      mov   qword gs:[GS_EXIT], exit
//      jmp   gs:[GS_ENTER]
void emit_leave(struct emitter *out, uint32_t exit)
{
    emit_set(out, GS_EXIT, exit);
    EMIT(out, GS, 0xff, 0x24, ABSOLUTE);
    emit_u32(out, GS_ENTER);
}

void emit_leave_and_resume(struct emitter *out, uint32_t exit, uint32_t resume)
{
    emit_set(out, GS_RESUME, resume);
    emit_leave(out, exit);
}

//      mov   qword gs:[GS_RESUME], 1f
//      (leave)
//  1:
void emit_excursion(struct emitter *out, uint32_t exit)
{
    struct emitter resume = *out;
    emit_leave_and_resume(out, exit, 0);
    emit_set(&resume, GS_RESUME, out->at);
}

// mov ecx, [place + offset]  or, if `whole`,  mov rcx, [place]
static void emit_fetch(struct emitter *out, enum guarded place, bool whole, uint8_t offset)
{
    if (place == GUARD_TARGET)
        EMIT(out, GS);
    if (whole)
        EMIT(out, REX_W);
    if (place == GUARD_STACK_TOP) {
        EMIT(out, 0x8b, 0x4c, 0x24, offset);
    } else {
        EMIT(out, 0x8b, 0x0c, ABSOLUTE);
        emit_u32(out, GS_TARGET + offset);
    }
}

//      lea   ecx, [rcx - value]        ; rcx, if `whole`
//      jrcxz $ + skip
static void emit_skip_if_equal(struct emitter *out, bool whole, uint32_t value, uint8_t skip)
{
    if (whole)
        EMIT(out, REX_W);
    EMIT(out, 0x8d, 0x89);
    emit_u32(out, -value);
    EMIT(out, JRCXZ, skip);
}

//      mov   rcx, [place]
//      lea   rcx, [rcx - value]
//      jrcxz 2f
//  1:  jmp   otherwise
//  2:
// A far value is tested by halves, and the second goes back to 1 if it fails.
uint32_t emit_guard(struct emitter *out, enum guarded place, uint64_t value, uint32_t otherwise)
{
    emit_fetch(out, place, is_near(value), 0);
    emit_skip_if_equal(out, is_near(value), (uint32_t)value, JUMP_BYTES);
    uint32_t failure = out->at, link = emit_jump(out, otherwise);
    if (!is_near(value)) {
        emit_fetch(out, place, false, 4);
        emit_skip_if_equal(out, false, (uint32_t)(value >> 32), JUMP_BYTES);
        emit_jump(out, failure);
    }
    return link;
}

// For each four bytes (or each byte, if there are fewer):
//      mov   rcx, address
//      mov   ecx, [rcx]
//      lea   ecx, [rcx - expected]
//      jrcxz 1f
//      jmp   otherwise
//  1:
void emit_code_guard(struct emitter *out, uint64_t address, const uint8_t *bytes, size_t size,
                     uint32_t otherwise)
{
    size_t width = size < sizeof(uint32_t) ? 1 : sizeof(uint32_t);
    for (size_t done = 0; done < size; done += width) {
        size_t offset = done + width > size ? size - width : done;
        uint32_t expected = 0;
        memcpy(&expected, bytes + offset, width);
        emit_constant(out, RCX, address + offset);
        if (width == 1)
            EMIT(out, 0x0f, 0xb6, 0x09);
        else
            EMIT(out, 0x8b, 0x09);
        emit_skip_if_equal(out, false, expected, JUMP_BYTES);
        emit_jump(out, otherwise);
    }
}

//      mov   byte [marks + group], 1
void emit_mark(struct emitter *out, uint32_t group, uint32_t *marked)
{
    if (group == NO_GROUP || group == *marked)
        return;
    EMIT(out, 0xc6, 0x05);
    emit_link(out, HOST_ADDRESS(counters.marks) + group - 1); // rip is past the immediate
    EMIT(out, 1);
    *marked = group;
}
