// Measures a copy that strncpy has left without its terminator.
#include "fault.h"

int main(void)
{
    char name[32];
    strncpy(opaque(name), letters(7 + is_faulty()), 8);
    use((long)strlen(opaque(name)));
}
