// Three releases of a program, with a bug for some first bytes of the input. The second moves all
// code and data, and edits functions elsewhere than at their bugs. The third fixes 'f', and with
// that 'g' gets as far as another bug; it adds 'N'.
#include <assert.h>

#include "../../guests/guest.h"

#define APART __attribute__((noipa))

static volatile int sink;
static int *volatile nothing;

#if VERSION > 1
static volatile int options[64];

static APART void read_options(const unsigned char *bytes)
{
    for (size_t i = 0; bytes[i] == '-' && i < 64; i++)
        options[i] = puts("an option");
}
#else
#define read_options(bytes)
#endif

static APART void check(const unsigned char *bytes)
{
    assert(bytes[0] != 'a');
    assert(bytes[0] != 'A');
}

static APART void edited(const unsigned char *bytes)
{
#if VERSION > 1
    if (bytes[1] == '#')
        sink *= bytes[2];
#endif
    if (bytes[0] == 'e')
        *nothing = puts("the bug of a function that changes");
}

static APART void twin(void)
{
    *nothing = 1;
}

static APART void other_twin(void)
{
    *nothing = 1;
}

static APART void overflow(size_t index)
{
    volatile char *block = malloc(8);
    block[index] = 1;
    free((void *)block);
}

static APART void recurse(void)
{
    if (sink >= 0)
        recurse();
    sink = 0;
}

static APART void fixable(const unsigned char *bytes)
{
    if ((bytes[0] == 'f' || bytes[0] == 'g') && (VERSION < 3 || nothing))
        sink = nothing[1] + nothing[2];
}

static APART void uncovered(const unsigned char *bytes)
{
    if (bytes[0] == 'g' || (VERSION == 3 && bytes[0] == 'N'))
        sink = *nothing * 3;
}

int main(int argc, char **argv)
{
    struct input input = read_input(argc, argv);
    read_options(input.bytes);
    check(input.bytes);
    edited(input.bytes);
    if (input.bytes[0] == 't')
        twin();
    if (input.bytes[0] == 'T')
        other_twin();
    if (input.bytes[0] == 'o')
        overflow(8);
    if (input.bytes[0] == 'r')
        recurse();
    fixable(input.bytes);
    uncovered(input.bytes);
}
