// Crashes, hangs or exits, in the way that the input's first word names.
#include <linux/futex.h>
#include <sys/syscall.h>

#include "guest.h"

static int *volatile nowhere;
static volatile int zero;
static char not_code[16] = {1};

static NOINLINE int exhaust_stack(void)
{
    volatile char frame[16 * PAGE];
    frame[0] = 1;
    int below = zero ? 0 : exhaust_stack();
    return below + frame[0];
}

static void call(void *address)
{
    void (*volatile function)(void) = (void (*)(void))address;
    function();
}

static int is(const struct input *input, const char *word)
{
    return strncmp((const char *)input->bytes, word, strlen(word)) == 0;
}

static void crash(const struct input *input)
{
    if (is(input, "null"))
        *nowhere = 1;
    if (is(input, "abort"))
        abort();
    if (is(input, "divide"))
        zero = 100 / zero;
    if (is(input, "ud2"))
        __asm__ volatile("ud2");
    if (is(input, "invalid"))
        __asm__ volatile(".byte 0x06"); // push es, which 64-bit mode lacks
    if (is(input, "int3"))
        __asm__ volatile("int3");
    if (is(input, "hlt"))
        __asm__ volatile("hlt");
    if (is(input, "stack"))
        zero = exhaust_stack();
    if (is(input, "wild"))
        call((void *)0x41414141);
    if (is(input, "data"))
        call(not_code);
    if (is(input, "smash"))
        __asm__ volatile("push %0; ret" : : "r"(0x4141414141414141));
}

int main(int argc, char **argv)
{
    struct input input = read_input(argc, argv);
    printf("%u\n", digest(&input));
    fflush(stdout);
    crash(&input);
    if (is(&input, "spin"))
        __asm__ volatile("1: jmp 1b");
    if (is(&input, "deadlock"))
        syscall(SYS_futex, &(int){0}, FUTEX_WAIT, 0, NULL);
    if (is(&input, "sleep"))
        sleep(1000);
    return is(&input, "exit ") ? (int)strtol((char *)input.bytes + 5, NULL, 10) : 0;
}
