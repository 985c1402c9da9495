// A library that never lets its program reach the entry point. It keeps busy, since a target that
// can only wait is ended without a stop.
#include "guest.h"

static __attribute__((constructor)) void stick(void)
{
    puts("stuck");
    fflush(stdout);
    for (;;)
        getppid();
}
