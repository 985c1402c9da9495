// Has strcpy move a string onto itself.
#include "fault.h"

int main(void)
{
    char *text = letters(40);
    opaque(strcpy(text, text + (is_faulty() ? 2 : 30)));
}
