// Gives fstat a block the size of a pointer.
#include "fault.h"

int main(void)
{
    size_t size = is_faulty() ? sizeof(struct stat *) : sizeof(struct stat);
    use(fstat(STDIN_FILENO, (struct stat *)opaque(malloc(size))));
}
