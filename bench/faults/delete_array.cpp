// Gives delete what came from new[].
#include "fault.h"

int main(void)
{
    char *array = opaque(new char[40]);
    if (is_faulty())
        delete array;
    else
        delete[] array;
}
