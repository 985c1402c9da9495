// Has memcpy read far past an array on the stack.
// Builds: stripped, canary
#include "fault.h"

static NOINLINE void reply(char *to, size_t size)
{
    char local[24] = "short";
    use(*opaque(memcpy(to, opaque(local), size)));
}

int main(void)
{
    reply(letters(100), 24 + 46 * is_faulty());
}
