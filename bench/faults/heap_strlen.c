// Gives strlen a block with no terminator.
// Builds: stripped, static-glibc, static-musl
#include "fault.h"

int main(void)
{
    char *text = letters(23);
    text[23] = is_faulty() ? 'a' : 0;
    use((long)strlen(opaque(text)));
}
