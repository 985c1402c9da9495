// Reads one byte past a block for one value in sixteen of the second byte. No branch depends on
// that, so such an input covers nothing new, and natively nothing comes of it.
#include "guests/guest.h"

int main(int argc, char **argv)
{
    struct input input = read_input(argc, argv);
    volatile char *table = calloc(15, 1);
    printf("%d\n", table[input.bytes[1] % 16]);
    if (input.bytes[0] == 'x')
        puts("another path");
    return 0;
}
