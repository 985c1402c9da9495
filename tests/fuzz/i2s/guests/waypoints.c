// Progress that makes no new edge, and no new bucket. argv[1] says how it shows instead.
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define OPAQUE(value) __asm__ volatile("" : "+r"(value))

enum {
    BITS = 32,
    TOP_BUCKET = 129, // turns of a loop, from which on all counts look alike
};

// How many bits are right, without a branch.
static uint32_t score(uint32_t guess)
{
    uint32_t right = ~(guess ^ 0xc0dec0de);
    right -= right >> 1 & 0x55555555;
    right = (right & 0x33333333) + (right >> 2 & 0x33333333);
    return ((right + (right >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

#define SPIN(turns)                                                                                \
    for (uint32_t turn = 0; turn < (turns); turn++)                                                \
    OPAQUE(turn)

// These have no branch of their own, and so no edge.
__attribute__((noinline)) void complain(void)
{
    __asm__ volatile("nop");
}

__attribute__((noinline)) void feature(void)
{
    __asm__ volatile("nop; nop");
}

int main(int argc, char **argv)
{
    union {
        uint32_t guess;
        char letters[4];
    } input = {0};
    if (read(STDIN_FILENO, &input, sizeof input) < 0)
        return 1;
    uint32_t right = score(input.guess);
    switch (argv[1][0]) {
    case 'm': { // in the size of an allocation
        void *volatile block = malloc(right + 1);
        free(block);
        break;
    }
    case 'p': // in one loop, at the cost of another
        SPIN(TOP_BUCKET + right);
        SPIN(TOP_BUCKET + BITS - right);
        break;
    case 's': // in the length of the run
        SPIN(TOP_BUCKET + right);
        break;
    case 'e': { // in the exit status
        int is_wrong = input.letters[0] != 'V';
        OPAQUE(is_wrong);
        return 7 * is_wrong;
    }
    default: // in a new pair of old edges
        if (input.letters[0] == 'C')
            complain();
        if (input.letters[1] == 'F')
            feature();
        return 0;
    }
    if (right == BITS)
        abort();
    return 0;
}
