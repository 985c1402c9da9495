// Which bits of an integer instruction's results are undefined.
//
// The instruction is worked out for several values that the undefined bits of its inputs might
// have, and a bit of a result is undefined if it differs between them. So no rule can invent a use:
// where one is reported, two values of uninitialised memory are known to lead different ways.
#pragma once

#include "instrument/definedness/shared.h"

struct input_bits {
    uint64_t value, undefined;
};

struct arithmetic_inputs {
    struct input_bits a, b, condition;
    bool are_one; // `a` and `b` are the same register
};

struct arithmetic_results {
    uint64_t low, high;
    uint64_t conditions; // a bit for each enum condition
};

struct arithmetic_results arithmetic_undefined(const struct shadow_step *step,
                                               const struct arithmetic_inputs *inputs);
// The conditions that hold with this value of rflags.
unsigned conditions_of_flags(uint64_t flags);
