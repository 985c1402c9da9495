// What all forms of the witness share: handlers for the fatal signals, which leave a testimony.
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "abi/crash_dump.h"

enum {
    SIGNAL_STACK_BYTES = 256 << 10, // the target's own handlers run there too
};

// Maps the testimony and takes the fatal signals. Gives NULL if WITNESS_FD is not ours.
struct testimony *witness_open(void);

// Copies as many of the bytes as can be read, and gives their number.
uint32_t witness_copy(void *to, uint64_t from, uint32_t limit);
void witness_copy_maps(struct testimony *testimony);

bool witness_watches(int signal);

// Where the handler that the target wants for a watched signal is kept. Ours calls it.
struct sigaction *witness_wish(int signal);

// Gives this thread a stack for signals, so that running out of its own is seen too.
void *witness_add_stack(void);
void witness_drop_stack(void *stack);

// The program is exiting. Unless it does so from its handler, it has got over the signal.
void witness_note_exit(void);
