// Vector registers that are loaded before the first read of stdin and used after it.
#include <sys/syscall.h>

#include "guest.h"

// Every run clears the register afterwards, so a reset that forgets it is caught by the next.
#define READ_WHILE_HOLDING(move, vector, clear)                                                    \
    __asm__ volatile(move " %[before], %%" vector "\n"                                             \
                          "syscall\n" move " %%" vector ", %[after]\n" clear                       \
                     : "+a"(result), [after] "+m"(after)                                           \
                     : "D"(STDIN_FILENO), "S"(input.bytes),                                        \
                       "d"(INPUT_CAPACITY), [before] "m"(before)                                   \
                     : "rcx", "r11", "xmm7", "memory")

// __builtin_cpu_supports branches on every feature, and so on those that the translator hides.
static size_t vector_width(void)
{
    unsigned enabled, high;
    __asm__("xgetbv" : "=a"(enabled), "=d"(high) : "c"(0));
    return enabled & 0x80 ? 64 : enabled & 4 ? 32 : 16;
}

int main(void)
{
    unsigned char before[64], after[64];
    for (size_t i = 0; i < sizeof before; i++)
        before[i] = (unsigned char)(i + 1);

    struct input input = {0};
    long result = SYS_read;
    size_t width = vector_width();
    if (width == 64)
        READ_WHILE_HOLDING("vmovdqu64", "zmm7", "vpxor %%xmm7, %%xmm7, %%xmm7");
    else if (width == 32)
        READ_WHILE_HOLDING("vmovdqu", "ymm7", "vpxor %%xmm7, %%xmm7, %%xmm7");
    else
        READ_WHILE_HOLDING("movdqu", "xmm7", "pxor %%xmm7, %%xmm7");

    EXPECT(result >= 0 && memcmp(before, after, width) == 0);
    input.size = (size_t)result;
    printf("%u\n", digest(&input));
}
