// Allocation that cannot fail: running out of memory ends the program with a message.
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(__typeof__(*(array))))

// For a table that is written once, as a macro, and expanded into declarations and an array.
#define LIST_ADDRESS(name) &(name),

_Noreturn void out_of_memory(void);

// `count` zeroed items.
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
// `count` items from the start of a cache line. They are not zeroed, so unused room costs nothing.
void *allocate_aligned(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *duplicate(const void *data, size_t size) __attribute__((returns_nonnull));
char *format_string(const char *format, ...) __attribute__((returns_nonnull, format(printf, 1, 2)));

void *grow_array(void *items, size_t *capacity, size_t needed, size_t size)
    __attribute__((returns_nonnull));

// Makes room for `needed` items in a growing array. New room is zeroed.
#define RESERVE(items, capacity, needed)                                                           \
    do {                                                                                           \
        if ((needed) > (capacity))                                                                 \
            (items) = grow_array(items, &(capacity), needed, sizeof(__typeof__(*(items))));        \
    } while (0)
