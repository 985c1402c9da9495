// The input as the guest's arguments, or as a variable. The snapshot is then at the entry point,
// where the runtime makes up a system call that puts the input in place.
#pragma once

#include "runtime/thread.h"

enum {
    ARGUMENTS_SYSCALL = 0x7a61
};

static inline bool input_is_argument(void)
{
    return SHARED->setup.input_route == INPUT_IN_ARGUMENTS ||
           SHARED->setup.input_route == INPUT_IN_VARIABLE;
}

// As the loader builds the stack, for each string in the environment: gives the address of a copy
// that has room for the input, or 0 if this is another variable.
uint64_t arguments_place_variable(struct guest *guest, const char *assignment);

// At the entry point.
void arguments_begin(struct thread *thread);
long arguments_serve(struct thread *thread, struct syscall *call);
