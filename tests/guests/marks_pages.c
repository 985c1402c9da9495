// Marks the page that its input names, which no earlier run may have left marked.
#include "guest.h"

enum {
    PAGES = 64
};

static volatile char data[PAGES * PAGE];

static NOINLINE void mark(volatile char *pages, const struct input *input)
{
    volatile char *place = pages + input->bytes[1] % PAGES * PAGE + input->bytes[2] * (PAGE / 256);
    if (*place && input->bytes[2] % 2)
        abort();
    EXPECT(!*place);
    *place = 1;
}

int main(int argc, char **argv)
{
    volatile char *end = sbrk(0);
    struct input input = read_input(argc, argv);
    if (input.bytes[0] == 'd')
        mark(data, &input);
    if (input.bytes[0] == 'h')
        mark(sbrk(PAGES * PAGE), &input);
    if (input.bytes[0] == 's') { // the heap shrinks, and comes back as zeros
        mark(sbrk(PAGES * PAGE), &input);
        sbrk(-PAGES * PAGE);
        mark(sbrk(PAGES * PAGE), &input);
    }
    if (input.bytes[0] == 'w')
        return end[8 * PAGE];
    return input.bytes[0] == 'x';
}
