// One step up a stack, by a file's .eh_frame, for frames that are found from rsp or rbp.
#pragma once

#include "model/image.h"

struct stack_copy {
    uint64_t address;
    const uint64_t *words;
    size_t count;
};

struct frame_registers {
    uint64_t rip, rsp, rbp; // rip is a return address, or the one after a system call
};

// Gives the caller's. False if the file does not say, or if that takes more of the stack.
bool unwind_step(const struct image *image, uint64_t bias, struct stack_copy stack,
                 struct frame_registers *registers);
