// Breakpoints where Rust's run-time starts to unwind. No symbol is needed to find the place: it
// writes Rust's exception class, as a constant of 8 bytes, into the exception.
#pragma once

#include <stdbool.h>

#include "abi/crash_dump.h"

// Under WATCH_PANIC, sets them in all the code that is mapped.
void panics_watch(struct crash_dump *dump);

// If the thread has hit one, does what the instruction there would have done, and gives true.
bool panics_step(greg_t *registers);
