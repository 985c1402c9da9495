// Compares a floating-point member after its struct has been copied by way of a global.
#include "fault.h"

struct shape {
    double width, height, depth;
};

static struct shape last;

static NOINLINE void remember(const struct shape *shape)
{
    last = *shape;
}

int main(void)
{
    struct shape shape;
    shape.width = shape.height = 2;
    if (!is_faulty())
        *(double *)opaque(&shape.depth) = 3;
    remember((struct shape *)opaque(&shape));
    if (last.width * last.height * last.depth > 10)
        puts("large");
}
