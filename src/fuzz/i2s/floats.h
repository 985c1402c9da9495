// Fields that hold a floating-point number, in binary or as a decimal.
#pragma once

#include "fuzz/i2s/field.h"

// The value of a side of OPERANDS_FLOAT.
double side_float(const struct operands *operands, enum side side);

void floats_by_value(struct fields *fields, struct input input, struct byte_range range,
                     const struct operands *operands, enum side side, struct random *random);

void floats_by_change(struct fields *fields, const struct change *change,
                      const struct operands *after, enum side side);

// Edits for the other side's value, and for its neighbour in each direction. Returns their number.
uint32_t float_solve(const struct field *field, const struct operands *operands,
                     struct edit edits[MAX_SOLUTIONS]);
