// Reads past a block, but only if its input starts with a word that chance would not find.
#include "guest.h"

int main(int argc, char **argv)
{
    struct input input = read_input(argc, argv);
    uint64_t word;
    memcpy(&word, input.bytes, sizeof word);
    char *block = calloc(9, 1);
    EXPECT(block);
    volatile size_t index = 8;
    if (word == 0x1badc0de5eed1234)
        index = 9;
    printf("%d\n", block[index]);
    free(block);
}
