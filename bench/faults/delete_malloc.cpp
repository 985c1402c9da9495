// Gives delete what came from malloc.
#include "fault.h"

int main(void)
{
    char *text = letters(0);
    if (is_faulty())
        delete text;
    else
        free(text);
}
