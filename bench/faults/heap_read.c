// Reads one element past an array from calloc.
// Builds: stripped, static-glibc, static-musl
#include "fault.h"

int main(void)
{
    size_t count = 10 + is_faulty();
    const int *numbers = (int *)opaque(calloc(10, sizeof *numbers));
    for (size_t i = 0; i < count; i++)
        use(numbers[i]);
}
