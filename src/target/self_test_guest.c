// The program that `doctor --self-test` traces: a small interpreter of its input, without a libc.
// It has each thing that PT encodes in a way of its own: conditional branches, indirect jumps and
// calls, returns, system calls and page faults. The first byte may ask for more: L for a long run,
// T for threads and a child process, H for a hang.
#include <linux/futex.h>
#include <linux/sched.h>
#include <signal.h>

#include "runtime/bare.h"

enum {
    // Passes over the input: enough for a trace to pass its second sync point.
    ROUNDS = 16,
    PAGES = 8,
    // Each gives over 6 bytes of trace, which makes more than is ever decoded at once.
    LONG_CALLS = 7 * 1000 * 1000,
    THREADS = 3,
    THREAD_CALLS = 100 * 1000,
    THREAD_FLAGS = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                   CLONE_SYSVSEM | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID,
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

static void call_often(unsigned count)
{
    unsigned (*volatile function)(unsigned) = fibonacci;
    for (unsigned i = 0; i < count; i++)
        function(i % 3);
}

static _Noreturn void work(void)
{
    call_often(THREAD_CALLS);
    for (;;)
        sys(exit, 0);
}

// The kernel stores the thread's id in `*alive`, and clears that when it ends.
static long start_thread(uint8_t *stack_top, volatile int *alive)
{
    register volatile int *r10 __asm__("r10") = alive;
    long id = __NR_clone;
    __asm__ volatile("syscall; test %%eax, %%eax; jnz 1f; call *%%rbx; 1:"
                     : "+a"(id)
                     : "D"(THREAD_FLAGS), "S"(stack_top), "d"(alive), "r"(r10), "b"(work)
                     : "rcx", "r11", "cc", "memory");
    return id;
}

// No branch here depends on who runs first.
static void run_tasks(void)
{
    _Alignas(16) uint8_t stacks[THREADS][4 * PAGE_BYTES];
    volatile int alive[THREADS];
    long ids[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        ids[i] = start_thread(stacks[i] + sizeof stacks[i], &alive[i]);
    for (size_t i = 0; i < THREADS; i++)
        sys(futex, &alive[i], FUTEX_WAIT, ids[i]);
    if (sys(clone, SIGCHLD) == 0)
        work();
    sys(wait4, -1);
}

__attribute__((force_align_arg_pointer)) void guest_start(void)
{
    volatile uint8_t input[64], pages[PAGES * PAGE_BYTES];
    for (size_t i = 0; i < PAGES; i++)
        pages[i * PAGE_BYTES] = 0;
    long size = sys(read, 0, input, sizeof input);
    if (size > 0 && input[0] == 'L')
        call_often(LONG_CALLS);
    if (size > 0 && input[0] == 'T')
        run_tasks();
    while (size > 0 && input[0] == 'H')
        call_often(THREAD_CALLS);
    unsigned state = 0;
    for (int round = 0; round < ROUNDS; round++)
        for (long i = 0; i < size; i++)
            state = interpret(state, input[i], pages);
    for (;;)
        sys(exit_group, state % 64);
}
