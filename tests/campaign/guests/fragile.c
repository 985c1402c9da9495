// A few dozen paths, with one crash and one hang that a campaign finds at once. -DFIXED mends both.
#include "../../guests/guest.h"

int main(int argc, char **argv)
{
    struct input input = read_input(argc, argv);
#ifndef FIXED
    if (input.bytes[0] == 'C')
        *(volatile int *)(uintptr_t)input.bytes[1] = 1;
    if (input.bytes[0] == 'H' && argc > 2)
        __asm__ volatile("1: jmp 1b");
#endif
    printf("%u\n", digest(&input));
}
