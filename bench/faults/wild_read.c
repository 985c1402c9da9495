// Reads through a null pointer.
#include "fault.h"

int main(void)
{
    use(*opaque(is_faulty() ? NULL : ""));
}
