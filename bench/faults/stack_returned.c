// Reads an array of a function that has returned.
#include "fault.h"

static NOINLINE char *describe(char *lasting)
{
    char local[400];
    return opaque(strcpy(lasting ? lasting : local, "text"));
}

int main(void)
{
    use(*describe(is_faulty() ? NULL : letters(4)));
}
