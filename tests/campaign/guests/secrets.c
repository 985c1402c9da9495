// Two paths and a crash behind a hash, so that a campaign gets there only if it is told how.
#include "../../guests/guest.h"

static NOINLINE uint64_t hash(const unsigned char *bytes)
{
    uint64_t sum = 0;
    for (int i = 0; i < 8; i++)
        sum = (sum ^ sum >> 29 ^ bytes[i]) * 0x9e3779b97f4a7c15;
    return sum;
}

int main(int argc, char **argv)
{
    struct input input = read_input(argc, argv);
    if (hash(input.bytes) == 0xede5b546e131f20b) // marigold
        puts("one");
    if (hash(input.bytes) == 0xb6e38360e0ce531a) // WORMWOOD
        printf("%zu\n", input.size);
    if (hash(input.bytes) == 0x1cd3edf5a682ccd3) // thistle!
        abort();
}
