// Once the guest has threads or timers, translated code counts the turns of its loops. These ticks
// move the clock on and end a thread's turn, at the same places in every run.
#pragma once

#include "runtime/thread.h"

struct ticks {
    bool is_on;
    uint32_t period;
    uint64_t last_state; // a hash of the registers, a period ago
};

// In a system call. The first time, this has all code translated anew.
void ticks_start(struct thread *thread);
// For EXIT_TICKS.
void ticks_expire(struct thread *thread);
uint64_t ticks_hash_registers(const struct thread *thread);
