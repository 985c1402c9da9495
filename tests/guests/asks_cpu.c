// Asks the CPU and the kernel what they offer. With the input "shadow" it tries to get a shadow
// stack, and with "core" it prints its APIC id.
#include <cpuid.h>
#include <sys/syscall.h>

#include "guest.h"

enum {
    SHADOW_STACK_ENABLE = 0x5001,
    MAP_SHADOW_STACK = 453,
};

// cpuid clears the upper halves of its four registers, and leaves the flags alone.
static void check_registers(void)
{
    uint64_t a = 0xffffffff00000000, b = ~0UL, c = ~0UL, d = ~0UL;
    unsigned char carry;
    __asm__ volatile("stc; cpuid; setc %4" : "+a"(a), "+b"(b), "+c"(c), "+d"(d), "=r"(carry));
    EXPECT(carry && (a | b | c | d) >> 32 == 0);
    printf("%lx %lx %lx %lx\n", a, b, c, d);
}

int main(int argc, char **argv)
{
    struct input input = read_input(argc, argv);
    unsigned a, b, c, d;
    __cpuid(1, a, b, c, d);
    if (input.bytes[0] == 'c')
        return printf("core %u\n", b >> 24) < 0;
    if (input.bytes[0] == 's') {
        EXPECT(syscall(SYS_arch_prctl, SHADOW_STACK_ENABLE, 1) < 0 && errno == EINVAL);
        EXPECT(syscall(MAP_SHADOW_STACK, 0, PAGE, 0) < 0 && errno == ENOSYS);
        return puts("no shadow stack") < 0;
    }
    check_registers();
    printf("%x %x\n", a, c & (bit_SSE4_2 | bit_AVX));
    __cpuid_count(7, 0, a, b, c, d);
    printf("%x %u\n", b & (bit_AVX2 | bit_AVX512F), digest(&input));
}
