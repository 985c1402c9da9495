// Indexes a table with a byte that realloc has added.
#include "fault.h"

int main(void)
{
    static int counts[256];
    const unsigned char *bytes = (unsigned char *)opaque(realloc(letters(7), 16));
    ((int *)opaque(counts))[bytes[7 + is_faulty()]]++;
    opaque(counts);
}
