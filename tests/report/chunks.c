// A library with many kinds of chunk, each behind several magic numbers, and a program that calls
// it. With -DPATCHED one kind has a further check, in a function that only a table leads to.
#include <stdbool.h>

#include "../guests/guest.h"

int parse(const unsigned char *bytes);

#ifdef PROGRAM

int main(int argc, char **argv)
{
    struct input input = read_input(argc, argv);
    if (memcmp(input.bytes, "CHNK", 4) == 0)
        printf("%d\n", parse(input.bytes + 4));
}

#else

static volatile int progress;

static inline bool has_word(const unsigned char *bytes, int index, uint32_t wanted)
{
    uint32_t word;
    memcpy(&word, bytes + (size_t)index * sizeof word, sizeof word);
    progress = index;
    return word == wanted;
}

NOINLINE static int finish(const unsigned char *bytes)
{
#ifdef PATCHED
    if (bytes[40] > 100)
        return puts("<img src=patch> the length is too great");
#endif
    return putchar(bytes[40]) + 1;
}

static int (*volatile const finishers[])(const unsigned char *) = {finish};

#define CHUNK(kind, ending)                                                                        \
    if (has_word(bytes, 0, 0x1badc0deU * (kind)) && has_word(bytes, 1, 0x2badc0deU * (kind)) &&    \
        has_word(bytes, 2, 0x3badc0deU * (kind)) && has_word(bytes, 3, 0x4badc0deU * (kind)) &&    \
        has_word(bytes, 4, 0x5badc0deU * (kind)))                                                  \
        return ending;
#define FOUR(kind)    CHUNK(kind, 1) CHUNK((kind) + 1, 2) CHUNK((kind) + 2, 3) CHUNK((kind) + 3, 4)
#define SIXTEEN(kind) FOUR(kind) FOUR((kind) + 4) FOUR((kind) + 8) FOUR((kind) + 12)

// NOLINTNEXTLINE(readability-function-*): it is meant to have many branches
int parse(const unsigned char *bytes)
{
    SIXTEEN(1)
    SIXTEEN(17)
    CHUNK(33, finishers[0](bytes))
    return 0;
}

#endif
