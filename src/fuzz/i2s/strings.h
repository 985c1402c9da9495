// Fields that hold a string or a block. The input's characters may have 1, 2 or 4 bytes, whatever
// the size of those that the program compares.
#pragma once

#include "fuzz/i2s/field.h"

// The low byte of each character.
struct narrow_string {
    uint8_t bytes[OPERAND_MAX_BYTES];
    uint32_t length;
};

struct narrow_string string_narrow(const struct operands *operands, enum side side);

void strings_by_value(struct fields *fields, struct input input, struct byte_range range,
                      const struct operands *operands, enum side side, struct random *random);

void strings_by_change(struct fields *fields, const struct change *change,
                       const struct operands *before, const struct operands *after, enum side side);

// A string may end at a NUL in a table of offsets, at a delimiter in text, or at a given length.
enum string_solution {
    STRING_TERMINATED,
    STRING_SPLICED,
    STRING_OVERWRITTEN,
};

// Fills in each of those edits, and returns how many of them differ.
uint32_t string_solve(const struct field *field, const struct operands *operands,
                      struct edit edits[MAX_SOLUTIONS]);
