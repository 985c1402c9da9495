// For the programs of `bench/run faults`. Each has one fault, and is correct unless its input
// starts with '!'. Comments at its top may give "Builds:" and our "Options:"; see faults.py.
#pragma once

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

// 1 or 0, though the optimiser cannot know. It reads the input, so a program asks once.
static inline size_t is_faulty(void)
{
    char first = 0;
    volatile size_t answer = read(STDIN_FILENO, &first, 1) == 1 && first == '!';
    return answer;
}

// The same pointer, of which the optimiser knows nothing but that its memory is in use.
static inline char *opaque(const void *pointer)
{
    __asm__ volatile("" : "+r"(pointer) : : "memory");
    return (char *)pointer;
}

// Keeps the optimiser, and valgrind's, from dropping what gave the value.
static inline void use(long value)
{
    static volatile long kept __attribute__((unused));
    kept = value;
    __asm__ volatile("" : : : "memory");
}

// A new block that holds a string of this many letters.
static inline char *letters(size_t count)
{
    char *text = opaque(calloc(count + 1, 1));
    return opaque(memset(text, 'a', count));
}
