// Frees a pointer into the middle of a block.
#include "fault.h"

int main(void)
{
    free(letters(60) + 16 * is_faulty());
}
