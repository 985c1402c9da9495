// Has memcpy read past a block.
// Builds: stripped, static-glibc, static-musl
#include "fault.h"

int main(void)
{
    use(*opaque(memcpy(opaque(malloc(200)), letters(99), 100 + is_faulty())));
}
