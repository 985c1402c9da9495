// Rejects an input without its magic number, on a path that is much shorter than any other.
#include <stdio.h>
#include <string.h>

#define TEST(n)                                                                                    \
    if (data[8 + (n) % 8] == 'a' + (n))                                                            \
    matches++
#define TEST4(n)                                                                                   \
    TEST(n);                                                                                       \
    TEST((n) + 1);                                                                                 \
    TEST((n) + 2);                                                                                 \
    TEST((n) + 3)

static int matches;

int main(void)
{
    unsigned char data[16] = {0};
    if (fread(data, 1, sizeof data, stdin) == 0 || memcmp(data, "GUARDED!", 8) != 0) {
        fputs("no magic number\n", stderr);
        return 0;
    }
    TEST4(0);
    TEST4(4);
    TEST4(8);
    TEST4(12);
    return matches;
}
