// Reading one record of an operand log.
#pragma once

#include <string.h>

#include "base/integer.h"
#include "exec/operands.h"
#include "model/constants.h"

enum side {
    SIDE_LEFT,
    SIDE_RIGHT,
};

static inline enum side opposite(enum side side)
{
    return side == SIDE_LEFT ? SIDE_RIGHT : SIDE_LEFT;
}

static inline const uint8_t *side_bytes(const struct operands *operands, enum side side)
{
    return side == SIDE_LEFT ? operands->left : operands->right;
}

static inline uint32_t side_size(const struct operands *operands, enum side side)
{
    return side == SIDE_LEFT ? operands->left_size : operands->right_size;
}

static inline uint64_t side_value(const struct operands *operands, enum side side)
{
    return integer_load(side_bytes(operands, side), side_size(operands, side), false);
}

// The sides that could come from the input are those below this.
static inline enum side variable_sides(const struct operands *operands)
{
    return operands->constant || operands->kind == OPERANDS_SWITCH ? SIDE_RIGHT : SIDE_RIGHT + 1;
}

static inline bool compares_bytes(const struct operands *operands)
{
    return operands->kind == OPERANDS_MEMORY || operands->kind == OPERANDS_STRING;
}

static inline bool compares_floats(const struct operands *operands)
{
    return operands->kind == OPERANDS_FLOAT;
}

// In bytes.
static inline uint32_t character_size(const struct operands *operands)
{
    return operands->wide ? sizeof(wchar_t) : 1;
}

// Of integers or of bytes.
static inline bool is_comparison(const struct operands *operands)
{
    return operands->kind == OPERANDS_INTEGER || compares_bytes(operands);
}

// Compilers merge the checks of `a && b` into one branch, and return `a == b` with none. So whether
// such a value has been matched cannot be left to `one_sided`.
static inline bool expects_magic(const struct operands *operands)
{
    return operands->constant && is_comparison(operands) &&
           (compares_bytes(operands) ||
            is_remarkable(side_value(operands, SIDE_RIGHT), operands->right_size));
}

static inline bool sides_are_equal(const struct operands *operands)
{
    return operands->left_size == operands->right_size &&
           memcmp(operands->left, operands->right, operands->left_size) == 0;
}

static inline bool side_changed(const struct operands *before, const struct operands *after,
                                enum side side)
{
    return side_size(before, side) != side_size(after, side) ||
           memcmp(side_bytes(before, side), side_bytes(after, side), side_size(before, side)) != 0;
}

static inline bool operands_changed(const struct operands *before, const struct operands *after)
{
    return side_changed(before, after, SIDE_LEFT) || side_changed(before, after, SIDE_RIGHT);
}

// The bits in which the sides agree. The end of the shorter string counts as one more byte.
static inline uint32_t equal_bits(const struct operands *operands)
{
    uint32_t bits = 0;
    for (uint32_t i = 0; i < OPERAND_MAX_BYTES; i++) {
        bool in_left = i < operands->left_size;
        bool in_right = i < operands->right_size;
        if (operands->kind == OPERANDS_STRING || (in_left && in_right)) {
            int difference =
                (in_left ? operands->left[i] : 0) ^ (in_right ? operands->right[i] : 0);
            bits += 8 - (uint32_t)__builtin_popcount((unsigned)difference);
        }
        if (!in_left || !in_right)
            break;
    }
    return bits;
}
