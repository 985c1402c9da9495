// Reads the byte before a block.
#include "fault.h"

int main(void)
{
    use(*(letters(20) - is_faulty()));
}
