// Has no libc, and so no allocator. It branches on its input.
#include <sys/syscall.h>

static long call(long number, long first, char *second, long third)
{
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third)
                     : "rcx", "r11", "memory");
    return number;
}

void _start(void)
{
    static char letter;
    while (call(SYS_read, 0, &letter, 1) > 0 && letter != 'x') {
    }
    call(SYS_exit_group, 0, 0, 0);
}
