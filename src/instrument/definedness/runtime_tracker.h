// What the definedness client's files in the runtime share.
#pragma once

#include "instrument/definedness/shared.h"
#include "instrument/heapcheck/runtime_checker.h"

enum {
    VECTOR_WORDS = 8,
    COPIES = 1 << 16,
};

// Where undefined bits come from.
struct undefined_origin {
    uint32_t place; // ORIGIN_IN_HEAP plus an offset in the arena, or code that owns a stack frame
    uint32_t load;  // differs for bits that cannot cancel out; at first, the address they came from
};

#define ORIGIN_IN_HEAP (1U << 31)

// Of an operand: a set bit is undefined. Those of the flags are by enum condition.
struct undefined {
    union {
        uint64_t words[VECTOR_WORDS];
        uint8_t bytes[VECTOR_WORDS * WORD_BYTES];
    };
    struct undefined_origin origin; // of the first
};

// A thread's. Each entry counts only while its bit of GS_UNDEFINED is set.
struct undefined_registers {
    uint64_t scalars[SITE_FLAGS + 1];
    uint64_t vectors[SITE_COUNT - SITE_VECTOR][VECTOR_WORDS];
    struct undefined_origin origins[SITE_COUNT];
    struct doubt {
        uint32_t branch, joint;     // which has set SITE_DOUBT, and where it would lead harmlessly
        bool is_diverted;           // the guest would have gone there,
        struct registers registers; // with these
    } doubt;
};

// Ordinary private memory, and so a part of the snapshot.
struct tracker {
    uint8_t past_the_marks[PAGE_BYTES];
    bool is_finished; // the run has filled its list of faults, or has done what we cannot follow
    uint64_t end_of_marks; // beyond it, only the first part of a block in the arena has marks
    uint64_t extra_marks;  // that have been made past such parts
    // The aligned words with a MARK_COPY, by address. One that is pushed out becomes defined.
    struct copy {
        uint32_t tag, origin;
        uint8_t bits[WORD_BYTES];
    } copies[COPIES];
};

#define TRACKER ((struct tracker *)MARKS_END)

_Static_assert(MARKS_END + sizeof(struct tracker) <= DEFINEDNESS_BASE + DEFINEDNESS_SPAN, "mapped");
_Static_assert(sizeof(struct undefined_registers) <= CLIENT_REGISTER_BYTES, "thread.h");

// The guest, stopped before the instruction at `place`.
struct guest_stop {
    struct thread *thread;
    uint32_t place;
};

static inline struct undefined_registers *registers_of(struct thread *thread)
{
    return (struct undefined_registers *)thread->client_registers.data;
}

static inline bool has_undefined(const struct thread *thread, unsigned site)
{
    return thread->client_registers.in_use & SITE_BIT(site);
}

static inline void define_registers(struct thread *thread, uint64_t sites)
{
    thread->client_registers.in_use &= ~sites;
}

// The bits of an integer of this size.
static inline uint64_t bits_of(unsigned size)
{
    return size >= WORD_BYTES ? UINT64_MAX : (1UL << size * 8) - 1;
}

// runtime_memory.c

// Adds to `bits`, which are all defined so far. False if they still are.
bool marks_load(struct guest_stop now, uint64_t address, unsigned size, struct undefined *bits);
void marks_store(struct guest_stop now, uint64_t address, unsigned size,
                 const struct undefined *bits);
void marks_define(uint64_t address, uint64_t size);
// If `keeps_new`, the destination is a new block, and takes the blame for what was never written.
void marks_copy(struct guest_stop now, uint64_t to, uint64_t from, uint64_t size, bool keeps_new);
void marks_add_block(uint64_t address, uint64_t size);
void marks_grow_stack(uint64_t rsp, uint64_t size);
// Reports the first of these bytes that has undefined bits.
void marks_check(struct guest_stop now, uint64_t address, uint64_t size, enum undefined_use use);

// runtime_uses.c

// Whether such a use would add nothing to this run's.
bool use_is_listed(struct guest_stop now, struct undefined_origin origin);
void use_report(struct guest_stop now, enum undefined_use use, struct undefined_origin origin);
// For the branch that has set SITE_DOUBT. A guest that it has diverted is sent back.
void use_report_doubt(struct thread *thread);
// Likewise, but the second test has faulted.
void use_report_fatal_doubt(struct thread *thread);
// Reports undefined bits among the lowest bytes of a general register.
void use_check_register(struct guest_stop now, unsigned site, unsigned size,
                        enum undefined_use use);

// runtime_steps.c: passes undefined bits on as the instruction is about to, or reports their use.
void step_apply(struct thread *thread, const struct shadow_step *step);

// runtime_syscalls.c

void syscall_check_inputs(struct guest_stop now);
void syscall_define_outputs(struct thread *thread, long result);
