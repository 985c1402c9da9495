// Writes through a pointer from before realloc.
// Builds: stripped, static-glibc, static-musl
#include "fault.h"

int main(void)
{
    char *old = letters(30), *grown = opaque(realloc(opaque(old), 60));
    (is_faulty() ? old : grown)[20] = 1;
    free(opaque(grown));
}
