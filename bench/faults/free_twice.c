// Frees a block twice.
// Builds: stripped, static-glibc, static-musl
#include "fault.h"

int main(void)
{
    char *first = letters(30), *second = letters(30);
    free(opaque(first));
    free(is_faulty() ? first : second);
}
