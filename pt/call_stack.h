// The return addresses that compressed returns leave out. Every call but one to the next
// instruction pushes, every return pops, and the oldest entries fall off the end. libipt differs:
// it pops only for a compressed return, and so goes wrong if an older call's return is compressed
// after all.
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

// What a stretch of trace does to the stack.
struct call_change {
    uint32_t dropped; // older entries, by returns that were not compressed
    uint32_t count;   // of the entries that it then leaves
};

// `addresses` need not be aligned.
static inline void call_stack_apply(struct call_stack *stack, struct call_change change,
                                    const void *addresses)
{
    uint32_t dropped = MIN(change.dropped, stack->depth);
    stack->top -= dropped;
    for (uint32_t i = 0; i < change.count; i++)
        memcpy(&stack->ring[++stack->top % CALL_STACK_DEPTH],
               (const char *)addresses + i * sizeof(uint64_t), sizeof(uint64_t));
    stack->depth = MIN(stack->depth - dropped + change.count, CALL_STACK_DEPTH);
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
