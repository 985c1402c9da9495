// The shape of the function around a place, read from its instructions in the order of their
// addresses. It is rough, and serves only to tell a helper from a function that decides things.
#pragma once

#include "triage/symbols.h"

// What a value was computed from.
enum {
    FROM_ARGUMENT = 1 << 0,
    FROM_POINTEE = 1 << 1, // memory that an argument points to
    FROM_ELSEWHERE = 1 << 2,
};

struct outline {
    unsigned instructions;
    unsigned branches; // conditional ones, but for the stack protector's
    bool has_loop;
    bool may_return;
    unsigned calls_before; // the place
    unsigned like_calls;   // to what the place calls, itself included
    // At the place.
    uint8_t address;      // of its memory operand
    uint8_t arguments[2]; // in rdi and rsi
};

// The place is any byte of an instruction. False if its function is unknown.
bool outline_read(struct outline *outline, struct symbols *symbols, struct code_place place);

// The places that call the function around this one by its address: 0, 1, or 2 for more. One that
// a library exports has more.
unsigned outline_callers(struct symbols *symbols, struct code_place place);
