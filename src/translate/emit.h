// Writes x86-64 code into the cache. Unless it says so, nothing emitted here changes the flags or
// touches the guest's stack.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi/gs.h"
#include "abi/registers.h"
#include "abi/shared.h"

// A host address is where the target's process sees a byte of `struct shared`.
#define HOST_ADDRESS(member) ((uint32_t)(SHARED_BASE + offsetof(struct shared, member)))

// Condition codes.
enum {
    BELOW = 2,
    ABOVE_OR_EQUAL = 3,
    EQUAL = 4,
    NOT_EQUAL = 5,
    ABOVE = 7,
    NOT_SIGN = 9,
};

enum {
    JUMP_BYTES = 5,
    REX = 0x40,
    REX_W = 0x48,
    FIRST_LOOP_OPCODE = 0xe0, // loopne, loope, loop, jrcxz
    JRCXZ = 0xe3,
    JUMP_SHORT = 0xeb,
};

struct emitter {
    struct shared *shared; // our own mapping
    uint32_t at;           // a host address
};

// Whether a sign-extended 32-bit field can hold this guest address.
static inline bool is_near(uint64_t address)
{
    return address <= INT32_MAX;
}

#define EMIT(out, ...)                                                                             \
    emit_bytes(out, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

void emit_bytes(struct emitter *out, const void *bytes, size_t size);
void emit_u32(struct emitter *out, uint32_t value);

// A link is the host address of a branch's 32-bit displacement, by which it can be redirected.
uint32_t emit_jump(struct emitter *out, uint32_t target);
uint32_t emit_jump_if(struct emitter *out, unsigned condition, uint32_t target);
// The displacement alone, after an opcode.
uint32_t emit_link(struct emitter *out, uint32_t target);
void link_redirect(struct shared *shared, uint32_t link, uint32_t target);
// For a conditional branch, which gets the opposite condition too.
void link_invert(struct shared *shared, uint32_t link, uint32_t target);
uint32_t link_target(struct shared *shared, uint32_t link);
// Gives the end of the jump, for emit_short_target.
uint32_t emit_short_jump(struct emitter *out, uint8_t opcode);
// Makes the short jump that ends at `jump_end` go to here.
void emit_short_target(const struct emitter *out, uint32_t jump_end);

// mov gs:[slot], reg  and  mov reg, gs:[slot]
void emit_save(struct emitter *out, uint32_t slot, unsigned reg);
void emit_load(struct emitter *out, unsigned reg, uint32_t slot);
// mov qword gs:[slot], value
void emit_set(struct emitter *out, uint32_t slot, uint64_t value);
// mov reg, value
void emit_constant(struct emitter *out, unsigned reg, uint64_t value);

// An operand in memory. Either register may be NO_REGISTER.
struct effective_address {
    unsigned base, index, scale;
    int32_t displacement;
};

// lea rcx, [address]  or, unless `whole`,  lea ecx, [address]
void emit_address(struct emitter *out, struct effective_address address, bool whole);
// Keeps the arithmetic flags in rax, and rax in gs:[slot]; and puts both back.
void emit_save_flags(struct emitter *out, uint32_t slot);
void emit_load_flags(struct emitter *out, uint32_t slot);

// lea rsp, [rsp + bytes]
void emit_pop(struct emitter *out, int32_t bytes);
// Pushes a guest address on the guest's stack.
void emit_push(struct emitter *out, uint64_t address);
// Leaves the cache for the runtime.
void emit_leave(struct emitter *out, uint32_t exit);
// Likewise, and comes back to `resume`.
void emit_leave_and_resume(struct emitter *out, uint32_t exit, uint32_t resume);
// Likewise, and comes back after itself.
void emit_excursion(struct emitter *out, uint32_t exit);

enum {
    NO_GROUP = 0 // the first group is never used
};

// Marks a group of counters, unless `*marked`, the last that the code before has marked, is that
// one. Each point says which it takes as marked, and whatever is linked to it sees to that.
void emit_mark(struct emitter *out, uint32_t group, uint32_t *marked);

// The two 64-bit places that a guard can test.
enum guarded {
    GUARD_TARGET,   // gs:[GS_TARGET]
    GUARD_STACK_TOP // [rsp]
};

// Falls through if the place holds `value`, and else takes the link. Uses rcx.
uint32_t emit_guard(struct emitter *out, enum guarded place, uint64_t value, uint32_t otherwise);
// The same for the guest's bytes at an address.
void emit_code_guard(struct emitter *out, uint64_t address, const uint8_t *bytes, size_t size,
                     uint32_t otherwise);
