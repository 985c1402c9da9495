// The return addresses that compressed returns leave out. As in libipt, every call but one to the
// next instruction pushes, only a compressed return pops, and the oldest entries fall off the end.
#pragma once

#include <stdint.h>
#include <string.h>
#include <sys/param.h>

// Entries, as the Intel SDM lays down.
#define CALL_STACK_DEPTH 64

// A zeroed struct is empty.
struct call_stack {
    uint64_t ring[CALL_STACK_DEPTH];
    uint32_t top, depth;
};

// What a stretch of trace does to the stack, if it pops only what it has pushed.
struct call_change {
    uint32_t count; // of the entries that it leaves
    uint32_t peak;  // the most that it had at once
};

// `addresses` need not be aligned.
static inline void call_stack_apply(struct call_stack *stack, struct call_change change,
                                    const void *addresses)
{
    for (uint32_t i = 0; i < change.count; i++)
        memcpy(&stack->ring[++stack->top % CALL_STACK_DEPTH],
               (const char *)addresses + i * sizeof(uint64_t), sizeof(uint64_t));
    stack->depth = MIN(stack->depth + change.peak, CALL_STACK_DEPTH) - (change.peak - change.count);
}

static inline uint64_t call_stack_top(const struct call_stack *stack)
{
    return stack->ring[stack->top % CALL_STACK_DEPTH];
}

static inline void call_stack_pop(struct call_stack *stack)
{
    stack->top--;
    stack->depth--;
}
