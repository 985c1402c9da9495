// Takes the name of a story about blocks, and acts it out. Some are misuses, and some only hard.
#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <sys/time.h>

#include "guests/guest.h"

enum {
    SIZE = 24,
    MEGABYTE = 1 << 20,
    THREADS = 3,
    HELD_BLOCKS = 64,
};

// Keeps the compiler from seeing the misuse.
static NOINLINE char *hidden(void *pointer)
{
    __asm__ volatile("" : "+r"(pointer));
    return pointer;
}

static NOINLINE void poke(char *pointer)
{
    *(volatile char *)pointer = 1;
}

static NOINLINE char *freed(char *block)
{
    char *copy = hidden(block);
    free(block);
    return copy;
}

static void *overflow(void *block)
{
    poke(hidden(block) + SIZE);
    return NULL;
}

static NOINLINE void leap(jmp_buf out, int depth)
{
    if (depth == 0)
        longjmp(out, 1);
    if (depth > 0)
        leap(out, depth - 1);
    hidden(NULL);
}

static NOINLINE void overflow_after_leaps(char *block, int leaps)
{
    jmp_buf out;
    for (volatile int i = 0; i < leaps; i++)
        if (!setjmp(out))
            leap(out, i);
    overflow(block);
    hidden(NULL);
}

// Frees more than any quarantine holds, in blocks of every size and alignment.
static void *churn(void *seed)
{
    struct held {
        unsigned char *bytes;
        size_t size;
    } held[HELD_BLOCKS] = {{0}};
    unsigned state = (unsigned)(uintptr_t)seed;
    for (int i = 0; i < 3000; i++) {
        struct held *one = &held[rand_r(&state) % HELD_BLOCKS];
        size_t size = (size_t)(rand_r(&state) % (2 << rand_r(&state) % 20)) + 1;
        size_t alignment = 16UL << rand_r(&state) % 9;
        unsigned char mark = (unsigned char)(one - held + 1);
        EXPECT(!one->size || (one->bytes[0] == mark && one->bytes[one->size - 1] == mark));
        if (i % 3 == 0) {
            one->bytes = realloc(one->bytes, size);
            EXPECT(!one->size || one->bytes[0] == mark);
        } else {
            free(one->bytes);
            one->bytes = i % 3 == 1 ? calloc(size, 1) : memalign(alignment, size);
            EXPECT(i % 3 == 1 ? !one->bytes[0] && !one->bytes[size / 2] && !one->bytes[size - 1]
                              : (uintptr_t)one->bytes % alignment == 0);
        }
        one->size = size;
        one->bytes[0] = one->bytes[size / 2] = one->bytes[size - 1] = mark;
    }
    return NULL;
}

static void in_threads(void *(*work)(void *), char *argument)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        EXPECT(pthread_create(&threads[i], NULL, work, argument + (work == churn ? i : 0)) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void in_child(char *block)
{
    pid_t child = fork();
    if (child == 0)
        _exit(overflow(block) != NULL);
    await_child(child);
}

static void keep_promises(char *block)
{
    volatile size_t vast = SIZE_MAX / 2;
    void *aligned;
    errno = 0;
    EXPECT(!malloc(vast) && errno == ENOMEM && !calloc(vast, 4) && !reallocarray(NULL, vast, 4));
    EXPECT(!realloc(hidden(block), vast));
    poke(block + malloc_usable_size(block) - 1);
    EXPECT(posix_memalign(&aligned, 24, 1) == EINVAL && posix_memalign(&aligned, 256, 1) == 0);
    EXPECT((uintptr_t)aligned % 256 == 0 && (uintptr_t)valloc(1) % PAGE == 0);
#ifdef __GLIBC__
    poke((char *)pvalloc(1) + PAGE - 1);
#endif
    free(NULL);

    *block = 'k';
    char *giant = realloc(block, 300 * MEGABYTE);
    poke(giant + 300 * MEGABYTE - 1);
    EXPECT(*(block = realloc(giant, 1)) == 'k');
    free(block);
}

static volatile sig_atomic_t ticks;

static void tick(int number, siginfo_t *info, void *context)
{
    ticks++;
}

// Signals arrive inside a routine that reads past the end of its string.
static void scan_under_signals(char *block)
{
    on_signal(SIGALRM, tick, 0);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    memset(block, 'a', SIZE - 1);
    block[SIZE - 1] = '\0';
    while (ticks < 40)
        EXPECT(strlen(hidden(block + 1)) == SIZE - 2);
}

#define STORY(name, action)                                                                        \
    if (strcmp(story, name) == 0) {                                                                \
        action;                                                                                    \
        return 0;                                                                                  \
    }

int main(int argc, char **argv)
{
    char *early = malloc(SIZE); // before the snapshot
    pthread_t other;
    if (getenv("OVERFLOW_AT_START") && pthread_create(&other, NULL, churn, NULL) == 0)
        overflow(early);
    struct input input = read_input(argc, argv);
    const char *story = (const char *)input.bytes;
    char *block = malloc(SIZE);

    STORY("churn", churn(NULL))
    STORY("churn in threads", in_threads(churn, block))
    STORY("promises", keep_promises(block))
    STORY("signals", scan_under_signals(block))
    STORY("free early", (poke(early), free(early)))

    STORY("underflow", poke(hidden(block) - 1))
    STORY("overflow early", overflow(early))
    STORY("overflow empty", poke(hidden(realloc(NULL, input.size / MEGABYTE))))
    STORY("overflow large", poke(hidden(malloc(9 * MEGABYTE + 1)) + 9 * MEGABYTE + 1))
    STORY("overflow aligned", overflow(memalign(PAGE, SIZE)))
    STORY("overflow far", poke(hidden(block) + 1000))
    STORY("overflow after churn", (churn(NULL), overflow(malloc(SIZE))))
    STORY("overflow in thread", in_threads(overflow, block))
    STORY("overflow in child", in_child(block))
    if (strncmp(story, "leaps ", 6) == 0)
        overflow_after_leaps(block, story[6] - '0');
    STORY("use after free", (block = freed(block), hidden(malloc(SIZE)), poke(block + SIZE - 1)))
    STORY("use after free large", (block = malloc(9 * MEGABYTE), poke(block + 9 * MEGABYTE - 1),
                                   poke(freed(block) + 9 * MEGABYTE - 1)))
    STORY("use after realloc", (hidden(realloc(hidden(block), SIZE - 1)), poke(block)))
    STORY("use after free early", poke(freed(early)))
    STORY("double free", free(freed(block)))
    STORY("realloc after free", hidden(realloc(freed(block), 1)))
    STORY("free inside", free(hidden(block + 16)))
    STORY("free stack", free(hidden(&input)))
    return BROKEN_STATUS;
}
