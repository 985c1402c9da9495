// For a program that maps a static target beside itself, and hands over the stack that the kernel
// made, with the arguments and the environment on it.
#pragma once

#include <stdint.h>

enum {
    CANNOT_LOAD = 127 // an exit status
};

// Such a program defines this in place of a main. It gives the target's entry point.
uint64_t load_target(uint64_t *stack);

// Gives the entry point, and makes the stack describe the target.
uint64_t static_program_load(const char *path, uint64_t *stack, uint64_t *bias);
