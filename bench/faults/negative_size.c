// Asks malloc for a negative size.
#include "fault.h"

int main(void)
{
    free(opaque(malloc(4 - 8 * is_faulty())));
}
