// Goes to the bounds of frames and globals, and past them, as its input says. "stack WAY SIZE" and
// "global WAY SIZE" touch that many bytes of an array of 40, and "adjacent WAY SIZE" of one of 32.
#include <alloca.h>
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdbool.h>
#include <sys/uio.h>
#include <ucontext.h>

#include "guests/guest.h"

#define STORY(name, ...)                                                                           \
    if (strcmp(story, name) == 0)                                                                  \
        return (__VA_ARGS__), 0;

enum {
    ROOM = 40,
    MOST = 400,
};

static char padded[ROOM], first[32], second[32], text[MOST + 1];
static char way[16];
static size_t size;
static volatile size_t sink;
static jmp_buf recovery;
static ucontext_t contexts[2];

static char *hidden(const void *pointer)
{
    __asm__ volatile("" : "+r"(pointer) : : "memory");
    return (char *)pointer;
}

static size_t unknown(size_t number)
{
    return (size_t)hidden((void *)number);
}

// The other of the two follows it with no gap.
static char *lower(void)
{
    return hidden(first) < hidden(second) ? first : second;
}

// The flags are live across the store.
static NOINLINE void write_bytes(char *at)
{
    for (size_t i = 0; i < size; i++) {
        bool is_odd;
        __asm__ volatile("test $1, %1; movb $1, (%2, %1); setnz %0"
                         : "=q"(is_odd)
                         : "r"(i), "r"(at)
                         : "cc", "memory");
        EXPECT(is_odd == i % 2);
    }
}

static NOINLINE void write_words(char *at)
{
    for (size_t i = 0; i < size / 8; i++)
        ((volatile uint64_t *)at)[i] = 1;
}

static NOINLINE void read_bytes(const volatile char *at)
{
    for (size_t i = 0; i < size; i++)
        sink = (size_t)at[unknown(i)];
}

static NOINLINE int touch(char *at)
{
    const char *story = way;
    size_t count = size;
    STORY("bytes", write_bytes(at))
    STORY("words", write_words(at))
    STORY("memset", memset(at, 1, size))
    STORY("strcpy", strcpy(at, text + MOST - size + 1))
    STORY("sprintf", sprintf(at, "%*d", (int)size - 1, 1))
    STORY("read", sink = (size_t)read(open("/dev/zero", O_RDONLY), at, size))
    STORY("stos", ({ __asm__ volatile("rep stosb" : "+D"(at), "+c"(count) : "a"(1) : "memory"); }))
    STORY("load", read_bytes(at))
    STORY("memcpy-from", memcpy(text, at, size))
    STORY("memchr", sink = (size_t)memchr(at, 0x9d, size))
    STORY("write", sink = (size_t)write(open("/dev/null", O_WRONLY), at, size))
    exit(BROKEN_STATUS);
}

static NOINLINE void *touch_frame(void *unused)
{
    char room[ROOM] = "";
    touch(hidden(room));
    hidden(room);
    return NULL;
}

static NOINLINE int touch_in_thread(void)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, touch_frame, NULL) || pthread_join(thread, NULL);
}

// What only looks like an overrun.

static NOINLINE void leap(size_t depth)
{
    char room[ROOM];
    if (hidden(room) && !depth)
        longjmp(recovery, 1);
    if (depth)
        leap(depth - 1);
    hidden(room);
}

static NOINLINE void fill_after_leap(void)
{
    if (!setjmp(recovery))
        leap(5);
    memset(hidden(alloca(unknown(1001))), 1, 1001);
}

static NOINLINE void fill_frame(void)
{
    char room[1001];
    memset(hidden(room), 1, sizeof room);
    hidden(room);
}

// With a canary, that is checked before the tail call.
static NOINLINE void jump_to_filler(void)
{
    {
        char room[ROOM];
        hidden(room);
        if (unknown(0))
            hidden(__builtin_return_address(0));
    }
    fill_frame();
}

static NOINLINE void scan_frames(const char *top)
{
    void *frames[8];
    EXPECT(backtrace(frames, 8) > 2);
    for (const volatile size_t *at = (size_t *)hidden(frames); (const char *)at < top; at++)
        sink = *at;
    for (const char *at = hidden(frames); at < top; at += 8)
        __asm__ volatile("movups (%0), %%xmm0" : : "r"(at + 1) : "xmm0");
}

// As a continuation is captured, and taken up again.
static NOINLINE void copy_frames(const char *top)
{
    size_t bottom;
    char *start = hidden(&bottom), *copy = malloc((size_t)(top - start));
    hidden(memcpy(start, memcpy(copy, start, (size_t)(top - start)), (size_t)(top - start)));
}

static NOINLINE void with_frames(void (*function)(const char *top), const char *top, size_t depth)
{
    if (depth)
        with_frames(function, top, depth - 1);
    else
        function(top);
    hidden(top);
}

static NOINLINE void on_frames(void (*function)(const char *top))
{
    size_t top = 0;
    with_frames(function, hidden(&top), 3);
    hidden(&top);
}

static char *below;

static void write_below(void)
{
    *hidden(below) = 1;
}

static void handle(int number, siginfo_t *info, void *context)
{
    write_below();
}

// The other stack lies in a frame above this one, which is alive.
static NOINLINE void switch_up(char *stack, size_t bytes, bool by_signal)
{
    char room[1000];
    below = hidden(room);
    EXPECT(sigaltstack(&(stack_t){stack, 0, bytes}, NULL) == 0 && getcontext(&contexts[1]) == 0);
    on_signal(SIGUSR1, handle, SA_ONSTACK);
    contexts[1].uc_stack = (stack_t){stack, 0, bytes};
    contexts[1].uc_link = &contexts[0];
    makecontext(&contexts[1], write_below, 0);
    EXPECT((by_signal ? raise(SIGUSR1) : swapcontext(&contexts[0], &contexts[1])) == 0);
    hidden(room);
}

static NOINLINE void lend_stack(bool by_signal)
{
    char stack[8 * PAGE];
    switch_up(hidden(stack), sizeof stack, by_signal);
    hidden(stack);
}

static NOINLINE void visit_globals(void)
{
    char *arrays[] = {lower(), lower() == first ? second : first};
    size = sizeof first;
    for (size_t i = 0; i < unknown(2); i++)
        write_bytes(hidden(arrays[i]));
    __asm__ volatile("movups (%0), %%xmm0" : : "r"(hidden(padded) + 32) : "xmm0");
}

// Other faults.

static NOINLINE char *returned(void)
{
    char room[1000];
    return hidden(room);
}

static NOINLINE int tell(const char *story)
{
    char *block = hidden(strdup("twenty letters long"));
    STORY("returned", *(volatile char *)returned() = 1)
    STORY("overlap memcpy", memcpy(block + 4, block, unknown(5)))
    STORY("overlap strcpy", strcpy(block, hidden(block + 1)))
    STORY("overlap strncat", (block[5] = 0, strncat(block, hidden(block + 3), unknown(8))))
    STORY("negative", hidden(malloc(unknown(SIZE_MAX))))
    STORY("negative count", hidden(calloc(unknown(SIZE_MAX), 2)))
    STORY("negative, then worse",
          (hidden(malloc(unknown(SIZE_MAX))), *(volatile char *)hidden(block + 20) = 1))
    STORY("room", sink = (size_t)read(STDIN_FILENO, block, unknown(21)))
    STORY("room in vector", sink = (size_t)readv(STDIN_FILENO, &(struct iovec){block, 21}, 1))
    STORY("no buffer", sink = (size_t)read(open("/dev/zero", O_RDONLY), hidden(NULL), 2))
    STORY("struct", fstat(STDIN_FILENO, (struct stat *)block))
    STORY("path", (block[19] = '.', open(block, O_RDONLY)))

    STORY("memmove", memmove(block + 4, block, unknown(5)))
    STORY("memcpy in place", memcpy(block, hidden(block), unknown(5)))
    STORY("memcpy beside", memcpy(block + 5, block, unknown(5)))
    STORY("leap", fill_after_leap())
    STORY("tail call", jump_to_filler())
    STORY("scan", on_frames(scan_frames))
    STORY("continuation", on_frames(copy_frames))
    STORY("coroutine", lend_stack(false))
    STORY("handler", lend_stack(true))
    STORY("globals", visit_globals())
    return BROKEN_STATUS;
}

int main(int argc, char **argv)
{
    struct input input = read_input(argc, argv);
    char story[16];
    memset(text, 'a', MOST);
    if (sscanf((char *)input.bytes, "%15s %15s %zu", story, way, &size) != 3)
        return tell((char *)input.bytes);
    STORY("stack", touch_frame(NULL))
    STORY("later", (fill_after_leap(), on_frames(scan_frames), touch_frame(NULL)))
    STORY("thread", touch_in_thread())
    STORY("global", touch(padded))
    STORY("adjacent", touch(lower()))
    return BROKEN_STATUS;
}
