// Fills an array on the stack with a loop that goes too far.
// Builds: stripped, canary
#include "fault.h"

static NOINLINE void fill(size_t count)
{
    char local[24], *at = opaque(local);
    for (size_t i = 0; i < count; i++)
        *opaque(at + i) = (char)i;
    use(*at);
}

int main(void)
{
    fill(is_faulty() ? 64 : 24);
}
