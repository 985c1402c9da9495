// Reads the end of a freed block of 12 MiB.
#include "fault.h"

int main(void)
{
    size_t size = 12 << 20;
    char *block = letters(size);
    if (is_faulty())
        free(opaque(block));
    use(block[size - 1]);
}
