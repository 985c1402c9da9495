// Opens a path that has been freed.
#include "fault.h"

int main(void)
{
    char *path = opaque(strdup("/dev/null"));
    if (is_faulty())
        free(opaque(path));
    use(open(path, O_RDONLY));
}
