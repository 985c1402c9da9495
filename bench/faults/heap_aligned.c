// Writes past a block from posix_memalign.
// Builds: stripped, static-glibc, static-musl
#include "fault.h"

int main(void)
{
    void *block;
    if (posix_memalign(&block, 64, 100) != 0)
        return 1;
    opaque(block)[99 + is_faulty()] = 1;
    free(opaque(block));
}
