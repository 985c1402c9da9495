// A libFuzzer harness. The input's first byte says what it does.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static volatile int sink;

#ifdef NO_INITIALIZE
static const int initialised = 1;
#else
static int initialised;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    fprintf(stderr, "initialised with %d: %s\n", *argc, (*argv)[*argc - 1]);
    initialised++;
    return 0;
}
#endif

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (initialised != 1)
        __builtin_trap();
    if (size && data[0] == 'R') {
        for (size_t i = 0; i < size; i++)
            sink = data[i];
        return -1;
    }
    if (size && data[0] == 'O')
        sink = data[size];

    uint32_t word = 0;
    if (size >= 1 + sizeof word && data[0] == 'W')
        memcpy(&word, data + 1, sizeof word);
    if (word == 0x21677562) // "bug!"
        abort();
    return 0;
}

#ifdef OWN_MAIN
int LLVMFuzzerRunDriver(int *argc, char ***argv, int (*harness)(const uint8_t *, size_t));

int main(int argc, char **argv)
{
    puts("a set-up of its own");
    return LLVMFuzzerRunDriver(&argc, &argv, LLVMFuzzerTestOneInput);
}
#endif
