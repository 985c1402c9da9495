// Writes one byte past an array on the stack, within the frame.
#include "fault.h"

static NOINLINE void terminate(size_t length)
{
    char first[20] = "", second[20] = "";
    opaque(first)[length] = 0;
    use(*opaque(second));
}

int main(void)
{
    terminate(19 + is_faulty());
}
