// Promises read more room than its block has, though little arrives.
#include "fault.h"

int main(void)
{
    size_t room = is_faulty() ? 100 : 16;
    use(read(STDIN_FILENO, opaque(malloc(16)), room));
}
