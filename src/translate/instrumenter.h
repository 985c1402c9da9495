// What an instrumentation client adds to translated code. Any function may be NULL.
//
// Its code must leave the guest's registers and live flags as it found them. It may borrow one
// register through GS_SPILL, and leave the cache by EXIT_CLIENT plus its id.
#pragma once

#include "translate/block.h"
#include "translate/emit.h"

struct translator;

// The instruction that is about to be translated.
struct cursor {
    struct translator *translator;
    const struct block *block;
    size_t index;
    const struct instruction *instruction; // that of the block
    uint32_t marked;                       // see emit_mark
};

// What the count of an edge may change.
enum scratch_use {
    MAY_USE_FLAGS,
    MAY_USE_RCX,
    MAY_USE_NOTHING,
};

enum {
    NO_SLOT = 0
};

struct instrumenter {
    // Emits what goes between the instruction's point and its translation.
    void (*instrument)(struct instrumenter *self, struct cursor *at);

    // Branches are linked when they are first taken, so the translator chooses where the code for
    // an edge goes. One client at most has these three.
    uint32_t (*find_slot)(struct instrumenter *self, uint64_t from, uint64_t to); // or NO_SLOT
    void (*emit_count)(struct emitter *out, uint32_t slot, enum scratch_use use, uint32_t *marked);
    // The edge has been taken, though there is no code at its end.
    void (*count)(struct instrumenter *self, uint32_t slot);

    // For one client at most, which must see every transfer of control. The first emits what goes
    // after the last point before an indirect branch, or before a `ret` of the translator's own.
    // That point borrows rcx. The second emits what goes where the guest comes back from the
    // runtime, to `address` or, if that is 0, to GS_TARGET with rcx spilled.
    void (*indirect)(struct translator *translator, const struct instruction *branch);
    void (*arrival)(struct translator *translator, uint64_t address);
};

// A new point for the instruction, after which the code may borrow `reg`.
void cursor_add_point(const struct cursor *at, unsigned reg);
// A new point for the instruction, after code that must not run again.
void cursor_settle(const struct cursor *at);
