// The program that the guests here fuzz. The input chooses how it misbehaves.
#pragma once

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Counts a hit in a guest that keeps its own map.
#ifndef COUNT
#define COUNT(slot) ((void)0)
#endif

static inline void overflow(size_t size)
{
    volatile char *block = malloc(size);
    block[size] = 1;
    free((void *)block);
}

static inline int parse(const unsigned char *data, size_t size)
{
    COUNT(1);
    for (size_t i = 0; i < size; i++)
        COUNT(2);
    if (size >= 12 && memcmp(data, "open sesame!", 12) == 0)
        abort();
    while (size == 4 && memcmp(data, "wait", 4) == 0) {
        COUNT(4);
        pause();
    }
    switch (size ? data[0] : 0) {
    case 'C':
        COUNT(3);
        return raise(SIGSEGV);
    case 'O':
        overflow(size);
        return 0;
    case 'X':
        exit(7);
    default:
        printf("%zu bytes\n", size);
        return 0;
    }
}
