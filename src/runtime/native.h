// Native mode, for --trace pt: the target runs on the CPU as it is, and the runtime gets control
// only once, at the executable's entry point, to become the fork server there.
#pragma once

#include "abi/driver.h"
#include "runtime/thread.h"

// Loads the target and starts it. `initial_stack` is as for loader_load.
_Noreturn void native_start(struct thread *thread, uint64_t *initial_stack);

// The driver calls this, and its entry point takes the place of the executable's.
driver_service native_serve_driver;

// From context_switch.S.

// Stands in for the entry point, and calls native_reach_entry_point.
void native_entry_point(void);
// Starts code as the ABI starts a program: `finalizer` is what it hands to atexit, or 0.
_Noreturn void native_jump(uint64_t address, uint64_t *stack, uint64_t finalizer);

_Noreturn void native_reach_entry_point(uint64_t *stack, uint64_t finalizer);
