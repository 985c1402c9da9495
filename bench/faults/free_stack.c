// Frees an array on the stack.
#include "fault.h"

int main(void)
{
    char local[32] = "";
    free(is_faulty() ? opaque(local) : NULL);
}
