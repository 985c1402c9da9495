// Tests a flag whose neighbours in the same byte have been set.
#include "fault.h"

struct flags {
    unsigned is_open : 1, is_dirty : 1, mode : 3;
};

static NOINLINE void set_flags(struct flags *flags)
{
    flags->is_open = 1;
    flags->mode = 5;
    if (!is_faulty())
        flags->is_dirty = 0;
}

int main(void)
{
    struct flags *flags = (struct flags *)opaque(malloc(sizeof *flags));
    set_flags(flags);
    if (flags->is_dirty)
        puts("dirty");
}
