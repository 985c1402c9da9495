// Operand records, made by hand.
#pragma once

#include "exec/comparison.h"

#define TEXT(text) ((struct input){(const uint8_t *)(text), sizeof(text) - 1})

// A comparison with a constant, at a branch that has only gone one way.
static inline struct operands numbers(uint32_t site, uint8_t size, uint64_t left, uint64_t right)
{
    struct operands operands = {
        .site = site, .constant = true, .one_sided = true, .left_size = size, .right_size = size};
    integer_store(operands.left, size, false, left);
    integer_store(operands.right, size, false, right);
    return operands;
}

static inline struct operands strings(const char *left, const char *right)
{
    struct operands operands = {.kind = OPERANDS_STRING,
                                .constant = true,
                                .left_size = (uint8_t)strlen(left),
                                .right_size = (uint8_t)strlen(right)};
    memcpy(operands.left, left, operands.left_size);
    memcpy(operands.right, right, operands.right_size);
    return operands;
}
