// Gives free what came from new.
#include "fault.h"

int main(void)
{
    char *letter = opaque(new char);
    if (is_faulty())
        free(letter);
    else
        delete letter;
}
