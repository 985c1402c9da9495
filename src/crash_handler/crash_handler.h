// What all forms of the crash handler share: handlers for the fatal signals, which leave a crash
// dump.
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "abi/crash_dump.h"

enum {
    SIGNAL_STACK_BYTES = 256 << 10, // the target's own handlers run there too
};

// Maps the crash dump and takes the fatal signals. Gives NULL if CRASH_HANDLER_FD is not ours.
struct crash_dump *crash_handler_open(void);

// Copies as many of the bytes as can be read, and gives their number.
uint32_t crash_handler_copy(void *to, uint64_t from, uint32_t limit);
void crash_handler_copy_maps(struct crash_dump *dump);

bool crash_handler_watches(int signal);

// Where the handler that the target wants for a watched signal is kept. Ours calls it.
struct sigaction *crash_handler_target_action(int signal);

// Gives this thread a stack for signals, so that running out of its own is seen too.
void *crash_handler_add_stack(void);
void crash_handler_drop_stack(void *stack);

// The program is exiting. Unless it does so from its handler, it has got over the signal.
void crash_handler_note_exit(void);
// Copies the maps while /proc is still in reach.
void crash_handler_note_chroot(void);
