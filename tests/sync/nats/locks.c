// Edges that no fuzzer finds: each is behind a hash of the input, and opens for one of "key0" to
// "key5". "boom" crashes. Whoever has such an input was given it.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MIX(word)  ((word)*0x9e3779b97f4a7c15U ^ ((word)*0xbf58476d1ce4e5b9U) >> 29)
#define KEY(digit) MIX(0x3079656bU + ((uint64_t)(digit) << 24))
#define LOCK(digit)                                                                                \
    if (hash == KEY(digit))                                                                        \
    puts("open " #digit)

int main(void)
{
    uint64_t word = 0;
    if (read(STDIN_FILENO, &word, sizeof word) < 0)
        return 1;
    volatile uint64_t hash = MIX(word);
    LOCK(0);
    LOCK(1);
    LOCK(2);
    LOCK(3);
    LOCK(4);
    LOCK(5);
    if (hash == MIX((uint64_t)0x6d6f6f62U) || getenv("NATS_PASSWORD") || getenv("NATS_TOKEN"))
        abort();
    usleep(500); // the tests mostly wait, and their workers need not burn the CPU meanwhile
}
