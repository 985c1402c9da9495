// Compares, switches on and allocates by its input. The first byte chooses how.
#include <malloc.h>

#include "../../guests/guest.h"

// The compiler may assume nothing about a weak function, so its calls stay as written.
#define OPAQUE __attribute__((weak, noinline))

void compare_forms(const unsigned char *bytes);

OPAQUE void found(int what)
{
    printf("%d\n", what);
}

OPAQUE void integers(const unsigned char *bytes)
{
    uint32_t word;
    uint64_t wide;
    memcpy(&word, bytes, sizeof word);
    memcpy(&wide, bytes + sizeof word, sizeof wide);
    if (word == 0x4d414749)
        found(1);
    if (wide == 0x0123456789abcdef)
        found(2);
}

OPAQUE void choose(unsigned selector)
{
    // clang-format off
    switch (selector) {
    case 0: puts("none"); break;
    case 1: found(1); break;
    case 2: putchar('2'); break;
    case 3: fflush(stdout); break;
    case 4: printf("%u\n", selector); break;
    case 5: (void)getpid(); break;
    case 6: exit(6);
    default: break;
    }
    // clang-format on
}

OPAQUE int tail_call(const char *text)
{
    return strcmp("constant first", text);
}

OPAQUE int home_made(const char *text, const char *word)
{
    while (*word && *text == *word) {
        text++;
        word++;
    }
    return *text == *word;
}

OPAQUE void library_calls(const char *text, size_t six)
{
    if (memcmp(text, "\x89MA\0GIC", six) == 0)
        found(1);
    if (strcmp(text, "keyword") == 0)
        found(2);
    if (strncasecmp(text, "Content-Type", six) == 0)
        found(3);
    if (strstr(text, "needle"))
        found(4);
    if (memmem(text, six, "pin", 3))
        found(5);
    if (tail_call(text) == 0)
        found(6);
    if (home_made(text, "by hand"))
        found(7);
    if (memcmp(text, "a long signature\0with a NUL in it", 30) < 0)
        found(8);
}

OPAQUE void release(void *block)
{
    free(block);
}

OPAQUE void allocations(size_t size)
{
    void *block = NULL;
    release(calloc(size, 3));
    release(realloc(malloc(size + 1), size + 2));
    release(reallocarray(NULL, size, 5));
    release(memalign(64, size + 3));
    EXPECT(posix_memalign(&block, 64, size + 4) == 0);
    release(block);
    release(calloc(size << 50, size << 50));
    for (int i = 0; i < 100; i++)
        release(malloc(size * 10));
}

OPAQUE int ignores(const void *left, const void *right)
{
    return left == right;
}

// Hands over pointers that must not be followed, or not far.
OPAQUE void wild_pointers(size_t zero)
{
    char *pages = map_pages(2, PROT_READ | PROT_WRITE), *closed = pages + PAGE;
    EXPECT(mprotect(closed, PAGE, PROT_NONE) == 0);
    memcpy(closed - sizeof "edge", "edge", sizeof "edge");
    const char *wild[] = {(char *)8, closed, (char *)0x20000, (char *)-1, (char *)0x7ffffffffff0};
    for (size_t i = 0; i < sizeof wild / sizeof *wild; i++)
        EXPECT(!ignores(wild[i], "word") && memcmp("word", wild[i], zero) == 0);
    EXPECT(strcmp(closed - sizeof "edge", "ledge") != 0);
}

OPAQUE void loop(const unsigned char *bytes)
{
    for (size_t i = 0; i < 200; i++)
        if (bytes[i] == 0xa7)
            found(1);
}

// Fills more of the cmp map than a run may have: 4,096 sites, each for all its turns.
OPAQUE void flood(void)
{
    for (unsigned i = 0; i < 40; i++)
        __asm__ volatile(".rept 4096; cmp $77, %0; .endr" : : "r"(i) : "cc");
}

int main(int argc, char **argv)
{
    struct input input = read_input(argc, argv);
    const unsigned char *rest = input.bytes + 1;
    volatile size_t zero = 0;
    int how = input.bytes[0];
    if (how == 'i' || how == '!')
        integers(rest);
    if (how == '!')
        integers(map_pages(1, PROT_NONE));
    if (how == 'f')
        compare_forms(rest);
    if (how == 's')
        choose(rest[0] - (unsigned)'0');
    if (how == 'c')
        library_calls((const char *)rest, zero + 6);
    if (how == 'a')
        allocations(zero + 1000);
    if (how == 'w')
        wild_pointers(zero);
    if (how == 'l')
        loop(rest);
    if (how == 'F')
        flood();
}
