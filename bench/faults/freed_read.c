// Reads a freed block.
// Builds: stripped, static-glibc, static-musl
#include "fault.h"

int main(void)
{
    char *first = letters(30), *second = letters(30);
    free(opaque(first));
    use(*(is_faulty() ? first : second));
}
