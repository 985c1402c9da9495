// Waking a process on another core takes longer than most calls do, above all in a virtual machine.
// So whoever knows the other side to be elsewhere looks for its word a while before going to sleep.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum {
    SPIN_TICKS = 100000 // of the time-stamp counter: 25 to 50 microseconds
};

// Waits for `*word` to differ from `value`, but not for long. `*ours` is set to our core.
static inline void spin_while(const _Atomic uint32_t *word, uint32_t value, volatile uint32_t *ours,
                              uint32_t their_core)
{
    uint32_t core;
    uint64_t start = __builtin_ia32_rdtscp(&core);
    *ours = core;
    while (core != their_core && atomic_load_explicit(word, memory_order_relaxed) == value &&
           __builtin_ia32_rdtsc() - start < SPIN_TICKS)
        __builtin_ia32_pause();
}
