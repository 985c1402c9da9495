// Always exits with 0, and has a header that no comparison gives away.
#include "../guests/guest.h"

NOINLINE static uint64_t hash_header(const volatile unsigned char *bytes)
{
    uint64_t hash = 0;
    for (int i = 0; i < 11; i++)
        hash = (hash ^ hash >> 29 ^ bytes[i]) * 0x9e3779b97f4a7c15;
    return hash;
}

int main(int argc, char **argv)
{
    uint64_t wanted = hash_header((const unsigned char *)"open sesame");
    struct input input = read_input(argc, argv);
    if (hash_header(input.bytes) != wanted)
        return 0;
    puts("the header is right");
#pragma GCC unroll 16
    for (int i = 11; i < 27; i++)
        if (input.bytes[i] == '!')
            putchar(i);
}
