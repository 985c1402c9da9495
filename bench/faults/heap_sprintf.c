// Has sprintf write past a block.
#include "fault.h"

int main(void)
{
    use(sprintf(opaque(malloc(8)), "<%s>", letters(5 + is_faulty())));
}
