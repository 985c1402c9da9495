// Branches on an element of a new block that a loop has stopped short of.
// Builds: stripped, static-glibc, static-musl
#include "fault.h"

int main(void)
{
    size_t count = 10 - is_faulty();
    int *numbers = (int *)opaque(malloc(10 * sizeof *numbers));
    for (size_t i = 0; i < count; i++)
        numbers[i] = (int)i;
    if (((int *)opaque(numbers))[9] > 5)
        puts("large");
}
