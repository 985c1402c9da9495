// Gives memcpy ranges that overlap.
#include "fault.h"

int main(void)
{
    char *text = letters(100);
    opaque(memcpy(text + 40, text, 40 + is_faulty()));
}
