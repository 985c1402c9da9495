// Writes one byte past a block.
// Builds: stripped, static-glibc, static-musl
#include "fault.h"

int main(void)
{
    char *block = opaque(malloc(20));
    block[19 + is_faulty()] = 1;
    free(opaque(block));
}
