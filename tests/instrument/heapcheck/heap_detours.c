// Leaves functions in every lawful way but a plain return, and then overruns a frame if the input
// starts with 'x'. A second byte of 'c' adds coroutines.
#include <setjmp.h>
#include <ucontext.h>

#include "guests/guest.h"

static volatile int sink;
static sigjmp_buf recovery;
static ucontext_t contexts[2];

void by_push(void (*function)(void));
void by_retpoline(void (*function)(void));
void skip_two_bytes(void);
void own_convention(void);
__asm__(".text\n"
        "by_push: push %rdi; xor %eax, %eax; ret\n"
        "by_retpoline: call 1f; ud2; 1: mov %rdi, (%rsp); ret\n"
        "skip_two_bytes: call 1f; ud2; ret; 1: addq $2, (%rsp); ret\n"
        "own_convention: push %rbx; call 1f; pop %rbx; ret\n"
        "1: inc %rbx; push %rbx; pop %rbx; ret\n");

static NOINLINE void count(void)
{
    sink = sink + 1;
}

static NOINLINE void descend(int depth, int signal)
{
    if (depth)
        descend(depth - 1, signal);
    else if (signal)
        raise(signal);
    else
        siglongjmp(recovery, 1);
    count();
}

static void handle(int number, siginfo_t *info, void *context)
{
    if (number == SIGUSR2)
        siglongjmp(recovery, 1);
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_RAX] = 0;
}

static NOINLINE void recover(int depth, int signal)
{
    if (!sigsetjmp(recovery, 1))
        descend(depth, signal);
    count();
}

static NOINLINE void yield(int from)
{
    swapcontext(&contexts[from], &contexts[!from]);
    count();
}

static NOINLINE void take_turns(int self)
{
    for (int turn = 0; self || turn < 4; turn++) {
        yield(self);
        recover(turn, 0);
        yield(self);
    }
}

static NOINLINE void run_coroutines(void)
{
    getcontext(&contexts[1]);
    contexts[1].uc_stack = (stack_t){map_pages(16, PROT_READ | PROT_WRITE), 0, 16 * PAGE};
    makecontext(&contexts[1], (void (*)(void))take_turns, 1, 1);
    take_turns(0);
}

static NOINLINE void overrun(size_t size)
{
    char room[16], *volatile start = room;
    memset(start, 'A', size);
    count();
}

int main(int argc, char **argv)
{
    struct input input = read_input(argc, argv);
    on_signal(SIGUSR1, handle, 0);
    on_signal(SIGUSR2, handle, 0);
    for (int depth = 0; depth < 4; depth++) {
        recover(depth, 0);
        recover(depth, SIGUSR1);
        recover(depth, SIGUSR2);
        by_push(count);
        by_retpoline(count);
        skip_two_bytes();
        own_convention();
    }
    if (input.bytes[1] == 'c')
        run_coroutines();
    overrun(input.bytes[0] == 'x' ? 64 : 16);
    free(malloc(1));
    return 0;
}
