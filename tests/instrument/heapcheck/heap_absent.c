// Has no libc, and so no allocator. A letter of its input can misuse the stack.
#include <sys/syscall.h>

static long call(long number, long first, char *second, long third)
{
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third)
                     : "rcx", "r11", "memory");
    return number;
}

static volatile char sink;

static __attribute__((noinline)) void branch_on(const char *byte)
{
    if (*byte == 7)
        sink = 1;
}

static __attribute__((noinline)) void misuse_stack(char letter)
{
    char unwritten[16];
    char *bytes = unwritten;
    __asm__("" : "+r"(bytes));
    if (letter == 'u')
        branch_on(bytes);
    if (letter == 'o')
        sink = ((char *)__builtin_frame_address(0))[sizeof(void *)]; // of the return address
}

void _start(void)
{
    static char letter;
    while (call(SYS_read, 0, &letter, 1) > 0 && letter != 'x')
        misuse_stack(letter);
    call(SYS_exit_group, 0, 0, 0);
}
