// Fails only in the right surroundings. The first byte of its input says in which.
#include <assert.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int is(const char *name, const char *value)
{
    const char *found = getenv(name);
    return found && strcmp(found, value) == 0;
}

static void overflow(void)
{
    volatile size_t size = 8;
    volatile char *block = malloc(size);
    block[size] = 1;
    free((void *)block);
}

int main(int argc, char **argv)
{
    FILE *input = argc > 1 ? fopen(argv[1], "r") : stdin;
    int request = input ? fgetc(input) : EOF;
    const char *token = getenv("DEMO_TOKEN");
    if (request == 'a' || (request == 'm' && is("MOOD", "it's \"bad\"\n")))
        abort();
    if (request == 'o' && is("MOOD", "other"))
        __builtin_trap();
    if ((request == 'p' && dlsym(RTLD_DEFAULT, "is_preloaded")) ||
        (request == 'd' && dlopen("libneeded.so", RTLD_NOW)) ||
        (request == 'l' && is("LANG", "xx_XX")))
        abort();
    if (request == 'h' && getenv("MOOD"))
        overflow();
    if (request == 't' && token)
        __assert_fail(token, "moody.c", 1, "main");
    if (request == 'w' && argc > 2 && fopen(argv[2], "w"))
        abort();
    return request == 'e' ? 7 : 0;
}
