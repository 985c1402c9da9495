// One of the target's threads as a debugger would see it: with its own addresses, and none of ours.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/ucontext.h>
#include <sys/user.h>

// Where a signal's context keeps the register with this encoding.
static inline size_t context_index(size_t number)
{
    static const uint8_t indices[16] = {
        REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
        REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
    };
    return indices[number];
}

struct thread_state {
    int32_t id;
    uint32_t waits_for_lock; // as far as the runtime knows
    uint64_t fs_base;
    gregset_t registers;
    struct user_fpregs_struct vectors; // x87 and SSE, as from FXSAVE
};

// Why the target is held still.
enum hold_reason {
    HOLD_CRASH, // or a finding of the checker's
    HOLD_DEADLOCK,
    HOLD_TIME_OUT,
};

// What the runtime says of a worker with CALL_HOLD.
struct held_threads {
    int32_t signal, code; // as in siginfo_t
    uint64_t address;
    uint32_t count;
    struct thread_state threads[64]; // the first is the one that was running
};
