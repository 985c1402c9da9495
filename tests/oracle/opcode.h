// Just enough x86-64 decoding to tell which instructions make edges.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    OPCODE_MAX_LENGTH = 15, // bytes in the longest instruction
    OPCODE_INT3 = 0xcc,
};

// Whether `code` starts with a conditional branch, an indirect jump or an indirect call.
bool opcode_makes_edge(const uint8_t *code, size_t size);
