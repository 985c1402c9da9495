// What the reports are about: a magic byte, a vault behind a word that no test supplies, a crash,
// and markup and terminal escapes wherever a program can put them.
#include "../guests/guest.h"

void vault(const volatile unsigned char *bytes);
void accepted(const volatile unsigned char *bytes);
void crash(void) __asm__("\"<img/src=symbol>\x1b[31m\"");
void __afl_setup(const volatile unsigned char *bytes);

// Stands for AFL++'s run-time, whose branches are of no interest however much lies behind them.
void __afl_setup(const volatile unsigned char *bytes)
{
    if (!getenv("__AFL_SHM_ID_THAT_NOBODY_SETS"))
        return;
#pragma GCC unroll 64
    for (int i = 0; i < 64; i++)
        putchar(bytes[i]);
}

void crash(void)
{
    fputs("terminate called <img src=output>\x1b]0;title\a\n", stderr);
    abort();
}

void vault(const volatile unsigned char *bytes)
{
    puts("</q><img src=string> the vault");
#pragma GCC unroll 32
    for (int i = 0; i < 32; i++)
        putchar(bytes[i]);
}

void accepted(const volatile unsigned char *bytes)
{
#pragma GCC unroll 16
    for (int i = 8; i < 24; i++)
        if (bytes[i] == '!')
            putchar(i);
}

int main(int argc, char **argv)
{
    struct input input = read_input(argc, argv);
    __afl_setup(input.bytes);
    if (input.bytes[0] != 'M')
        return 3;
    uint32_t word;
    memcpy(&word, input.bytes + 4, sizeof word);
    if (word == 0x5ec2e7ed)
        vault(input.bytes);
    if (input.bytes[1] == 'X')
        crash();
    accepted(input.bytes);
}
