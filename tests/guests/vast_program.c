// A fixed-address program whose zeroed data reaches past where libraries would otherwise be put.
#include "guest.h"

static volatile char table[0x50000000];

int main(int argc, char **argv)
{
    struct input input = read_input(argc, argv);
    for (size_t i = sizeof table - (160 << 20); i < sizeof table; i += 4 << 20)
        EXPECT(table[i]++ == 0);
    printf("%u\n", digest(&input));
}
