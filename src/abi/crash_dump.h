// What the crash handler in a native target writes down about how it ends. It lies in the file that
// the target has as CRASH_HANDLER_FD, after the crash handler's own code. The target can write
// anything there.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "abi/thread_state.h"

enum {
    CRASH_HANDLER_FD = 3,
    LOADER_OFFSET = 1 << 19, // of a copy of the loader, for static programs that the target starts
    CRASH_DUMP_OFFSET = 1 << 20,
    SAMPLES_OFFSET = 4 << 20,
    CRASH_DUMP_STACK_BYTES = 1 << 20, // several turns of a recursion, even with large frames
    CRASH_DUMP_MAPS_BYTES = 1 << 19,  // some 4,000 mappings
    RED_ZONE_BYTES = 128,             // below the stack pointer, which a leaf function may use
};

// What the crash handler does besides waiting for a fatal signal. Each may disturb the target.
enum {
    WATCH_SIGACTION = 1 << 0, // sees the handlers that the target sets without a shared libc
    WATCH_PINNED = 1 << 1,    // the target's attempts to handle fatal signals do nothing
    WATCH_EXIT = 1 << 2,      // for `exit_status`
    WATCH_PANIC = 1 << 3,     // Rust's
    WATCH_MEMORY = 1 << 4,    // samples allocations
};

enum crash_dump_state {
    CRASH_DUMP_NONE,
    CRASH_DUMP_WRITING,
    CRASH_DUMP_HANDLED, // the target's own handler has the signal, and has not returned
    CRASH_DUMP_FATAL,
    // These have no signal.
    CRASH_DUMP_PANIC,
    CRASH_DUMP_EXIT,
};

struct crash_dump {
    // From the fuzzer.
    char program[4096]; // for the loader
    uint32_t loader_size, watches;
    int32_t extra_signal; // one more to watch, or 0
    int32_t exit_status;
    uint32_t hold_at; // the process stops for good once `writes` is this; or 0

    uint32_t used_loader;
    uint32_t writes;          // of this dump, since a signal may give way to a later one
    _Atomic uint32_t is_held; // released after `held`
    _Atomic uint32_t state;
    int32_t first_pid, pid, tid; // of the process that we started, and of the one that crashed
    int32_t signal, code;        // si_signo and si_code
    uint32_t code_size, stack_size, maps_size;
    uint64_t address;       // si_addr
    uint64_t stack_address; // of the first readable byte from the red zone up; 0 if there is none
    gregset_t registers;
    uint8_t code_bytes[16]; // at the instruction pointer
    struct thread_state held;
    uint8_t stack[CRASH_DUMP_STACK_BYTES];
    char maps[CRASH_DUMP_MAPS_BYTES]; // /proc/self/maps
};

enum {
    SAMPLE_SLOTS = 2048,
    SAMPLE_STACK_BYTES = 32 << 10,
};

// A block of memory that is in use, and the thread that asked for it as it was then.
struct sample {
    uint64_t address, size;
    uint64_t weight; // the bytes that it stands for; 0 in a free slot
    uint64_t loaded; // those of `weight` that took up memory when last measured
    uint32_t stack_size;
    gregset_t registers;
};

// Under WATCH_MEMORY. The stacks lie apart, so that few pages are touched.
struct samples {
    struct sample slots[SAMPLE_SLOTS];
    uint8_t stacks[SAMPLE_SLOTS][SAMPLE_STACK_BYTES]; // from the stack pointer up
};

_Static_assert(offsetof(struct crash_dump, stack) == 5096, "both sides lay it out alike");
_Static_assert(CRASH_DUMP_OFFSET + sizeof(struct crash_dump) <= SAMPLES_OFFSET, "they lie apart");
