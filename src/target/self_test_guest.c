// The program that `doctor --self-test` traces: a small interpreter of its input, without a libc.
// It has each thing that PT encodes in a way of its own: conditional branches, indirect jumps and
// calls, returns, system calls and page faults.
#include "runtime/bare.h"

enum {
    // Passes over the input: enough for a trace to pass its second sync point.
    ROUNDS = 16,
    PAGES = 8,
};

_Noreturn void guest_start(void);

// NOLINTNEXTLINE(misc-no-recursion): nested returns are the point.
static __attribute__((noinline)) unsigned fibonacci(unsigned n)
{
    n %= 6;
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static unsigned collatz(unsigned n)
{
    volatile unsigned steps = 0;
    for (n = n % 8 + 1; n != 1; steps++)
        n = n % 2 ? 3 * n + 1 : n / 2;
    return steps;
}

static unsigned interpret(unsigned state, uint8_t code, volatile uint8_t *pages)
{
    unsigned (*volatile function)(unsigned) = state & 1 ? fibonacci : collatz;
    switch (code % 6) {
    case 0:
        return state + function(code);
    case 1:
        return state * 33 + code;
    case 2:
        return state + pages[state % PAGES * PAGE_BYTES]++;
    case 3:
        return state + (sys(getpid) > 0);
    case 4:
        return state >> 3 | state << 29;
    default:
        return ~state;
    }
}

__attribute__((force_align_arg_pointer)) void guest_start(void)
{
    volatile uint8_t input[64], pages[PAGES * PAGE_BYTES];
    for (size_t i = 0; i < PAGES; i++)
        pages[i * PAGE_BYTES] = 0;
    long size = sys(read, 0, input, sizeof input);
    unsigned state = 0;
    for (int round = 0; round < ROUNDS; round++)
        for (long i = 0; i < size; i++)
            state = interpret(state, input[i], pages);
    for (;;)
        sys(exit_group, state % 64);
}
