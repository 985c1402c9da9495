// Branches on the last pixel of a large image, whose last row has not been decoded.
#include "fault.h"

int main(void)
{
    size_t side = 2000;
    char *pixels = opaque(malloc(side * side));
    memset(pixels, 1, (side - is_faulty()) * side);
    if (opaque(pixels)[side * side - 1])
        puts("set");
}
