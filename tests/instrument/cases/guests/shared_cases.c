// A switch on the first byte of the standard input, in whose jump table each vowel has the same
// destination. A second byte of `!` then aborts.
#include <stdlib.h>
#include <unistd.h>

static volatile int state;

int main(void)
{
    char bytes[2] = {0};
    if (read(STDIN_FILENO, bytes, sizeof bytes) < 0)
        return EXIT_FAILURE;
    switch (bytes[0]) {
    case 'a':
    case 'e':
    case 'i':
    case 'o':
        state += 7;
        break;
    case 'b':
        state *= 3;
        break;
    case 'd':
        state ^= 5;
        break;
    case 'f':
        state >>= 1;
        break;
    case 'h':
        state %= 11;
        break;
    case 'k':
        state |= 9;
        break;
    case 'm':
        state &= 6;
        break;
    default:
        break;
    }
    if (bytes[1] == '!')
        abort();
}
