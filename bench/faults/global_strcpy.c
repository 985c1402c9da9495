// Has strcpy run from one global array into the next.
// Builds: stripped, symbols
#include "fault.h"

static char name[32], title[32];

int main(void)
{
    const char *text = letters(31 + is_faulty());
    use(*strcpy(opaque(name), text) + *strcpy(opaque(title), text));
}
