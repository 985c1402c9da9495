// Has strcpy write a long string to an array on the stack.
// Builds: stripped, canary
#include "fault.h"

static NOINLINE void copy(const char *text)
{
    char local[24];
    use(*strcpy(opaque(local), text));
}

int main(void)
{
    copy(letters(is_faulty() ? 60 : 23));
}
