// Different bugs that end in one helper, and single bugs with several ways to them. The first byte
// of the input picks the bug.
#include "../../guests/guest.h"

#define APART __attribute__((noipa))
#ifndef HELPER
#define HELPER APART
#endif

struct record {
    int length, *values;
};

static volatile int sink;
static volatile size_t eight = 8;
static struct record *volatile missing;
static struct input input;

static HELPER int value_at(const struct record *record, size_t index)
{
    return record->values[index];
}

static HELPER int length_of(const struct record *record)
{
    return record->length;
}

static HELPER __attribute__((noreturn)) void die(const char *why)
{
    fputs(why, stderr);
    abort();
}

static HELPER void *must_allocate(size_t size)
{
    void *block = malloc(size);
    if (!block)
        die("no memory");
    return block;
}

static HELPER void *new_text(size_t length)
{
    char *text = must_allocate(length + 1);
    sink = 1;
    return text;
}

static HELPER void release(void *block)
{
    if (block)
        free(block);
    sink = 2;
}

static HELPER void release_text(void *text)
{
    release(text);
    sink = 3;
}

static APART __attribute__((noreturn)) void leave(int status)
{
    fputs("a private line\n", stderr);
    exit(status);
}

// The bug is its own, whoever calls it.
static APART void sum(const int *values, size_t count)
{
    for (size_t i = 0; i <= count; i++)
        sink = sink + values[i];
}

static APART void fill(char *to, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((volatile char *)to)[i] = (char)input.bytes[1];
}

static APART void overrun_by_callee(size_t size)
{
    char room[16];
    fill(room, size);
    sink = (int)size;
}

static APART void overrun_by_itself(size_t size)
{
    volatile char room[16];
    for (; size; size--)
        room[size - 1] = (char)input.bytes[1];
    sink = (unsigned char)room[0];
}

#define BUG(name) static APART void name(void)

BUG(small_record)
{
    sink = value_at(&(struct record){2, calloc(eight, 1)}, eight / 4);
}

BUG(large_record)
{
    sink = value_at(&(struct record){8, calloc(eight, 4)}, eight) + 1;
}

BUG(one_record)
{
    struct record record = {2, calloc(eight, 1)};
    if (input.bytes[1] == '1')
        sink = value_at(&record, eight / 4);
    sink = value_at(&record, eight / 2) + 1;
}

BUG(null_here)
{
    sink = length_of(missing);
}

BUG(null_there)
{
    sink = length_of(missing) + 1;
}

BUG(stale_write)
{
    char *volatile text = new_text(eight);
    release_text(text);
    *(volatile char *)text = 1;
}

BUG(stale_read)
{
    char *volatile text = new_text(eight);
    release_text(text);
    sink = (unsigned char)*text;
}

BUG(twice_here)
{
    void *volatile block = malloc(eight);
    release(block);
    release(block);
    sink = 0;
}

BUG(twice_there)
{
    void *volatile block = malloc(2 * eight);
    release(block);
    release(block);
    sink = 0;
}

BUG(die_here)
{
    if (eight)
        die("a private line\n");
}

BUG(die_there)
{
    if (eight)
        die("another private line\n");
}

BUG(leave_here)
{
    if (eight)
        leave(70);
}

BUG(leave_there)
{
    if (eight > 1)
        leave(70);
}

BUG(sum_here)
{
    sum(calloc(eight, sizeof(int)), eight);
    sink = 0;
}

BUG(sum_there)
{
    sum(calloc(2 * eight, sizeof(int)), 2 * eight);
    sink = 0;
}

BUG(copy_here)
{
    sink = (int)strlen((const char *)missing);
}

BUG(copy_there)
{
    sink = (int)strlen((const char *)missing) + 1;
}

BUG(signal_here)
{
    sink = raise(SIGUSR1);
}

BUG(signal_there)
{
    sink = raise(SIGUSR1) + 1;
}

int main(int argc, char **argv)
{
    static void (*const bugs[])(void) = {
        ['a'] = small_record, ['A'] = large_record, ['b'] = one_record,   ['n'] = null_here,
        ['N'] = null_there,   ['u'] = stale_write,  ['U'] = stale_read,   ['f'] = twice_here,
        ['F'] = twice_there,  ['d'] = die_here,     ['D'] = die_there,    ['e'] = leave_here,
        ['E'] = leave_there,  ['s'] = sum_here,     ['S'] = sum_there,    ['c'] = copy_here,
        ['C'] = copy_there,   ['k'] = signal_here,  ['K'] = signal_there, [UINT8_MAX] = NULL,
    };
    input = read_input(argc, argv);
    unsigned char letter = input.bytes[0];
    size_t size = strtoul((const char *)input.bytes + 2, NULL, 10);
    if (bugs[letter])
        bugs[letter]();
    if (letter == 'o')
        overrun_by_callee(size);
    if (letter == 'O')
        overrun_by_itself(size);
    return letter == 'r' ? 70 : letter == 'R' ? 101 : 0;
}
