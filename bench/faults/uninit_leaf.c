// Returns an element of a small array, in the red zone, that was never written.
#include "fault.h"

static NOINLINE int square(size_t count, size_t wanted)
{
    int squares[8];
    for (size_t i = 0; i < count; i++)
        squares[i] = (int)(i * i);
    return squares[wanted];
}

int main(int argc, char **argv)
{
    use((long)argv);
    if (square(6 - is_faulty(), 4 + (size_t)argc) == 25)
        puts("25");
}
