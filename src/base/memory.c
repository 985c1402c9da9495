#include "base/memory.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Noreturn void out_of_memory(void)
{
    fputs("truzz-pt: out of memory; free some, or raise `ulimit -v`\n", stderr);
    exit(1);
}

static void *checked(void *memory)
{
    if (!memory)
        out_of_memory();
    return memory;
}

void *allocate(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *allocate_aligned(size_t count, size_t size)
{
    void *memory = NULL;
    size_t total;
    bool failed = __builtin_mul_overflow(count, size, &total) || posix_memalign(&memory, 64, total);
    return checked(failed ? NULL : memory);
}

void *duplicate(const void *data, size_t size)
{
    void *copy = allocate(size, 1);
    return size ? memcpy(copy, data, size) : copy;
}

char *format_string(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}

// Unlike realloc and memset, this touches no page of a large array's new room.
void *grow_array(void *items, size_t *capacity, size_t needed, size_t size)
{
    size_t room = *capacity * 2 > needed ? *capacity * 2 : needed;
    void *grown = allocate(room, size);
    if (*capacity)
        memcpy(grown, items, *capacity * size);
    free(items);
    *capacity = room;
    return grown;
}
