// Runs bytes that no decoder takes. The CPU rejects some, and a handler skips those. On a 'l' they
// are an instruction that is too long, which is no SIGILL.
#include <ucontext.h>

#include "guest.h"

static volatile unsigned skipped;

static void skip(int number, siginfo_t *info, void *context)
{
    greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;
    EXPECT(number == SIGILL && info->si_addr == (void *)regs[REG_RIP]);
    EXPECT(*(unsigned char *)info->si_addr == 0x06);
    regs[REG_RIP]++;
    skipped++;
}

int main(int argc, char **argv)
{
    struct input input = read_input(argc, argv);
    on_signal(SIGILL, skip, 0);
    if (input.bytes[0] == 'l')
        __asm__ volatile(".fill 15, 1, 0x66; nop");
    for (size_t i = 0; i < input.size; i++)
        __asm__ volatile(".byte 0x06"); // push es, which 64-bit mode lacks
    printf("%u %u\n", skipped, digest(&input));
}
