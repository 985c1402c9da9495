// What the runtime has in place of a libc. It takes only constants and types from libc's headers.
#pragma once

#include <errno.h>
#include <string.h> // of which bare.c defines memcpy, memset and memcmp
#include <sys/syscall.h>

#include "abi/shared.h"

#define SHARED ((struct shared *)SHARED_BASE)

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

// sys(NAME, arguments...) makes a system call for the runtime. Failure is a negative errno.
#define sys(...) SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYS_PADDED(name, a, b, c, d, e, f, ...)                                                    \
    raw_syscall(__NR_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline long raw_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

static inline uint64_t page_down(uint64_t address)
{
    return address & ~(PAGE_BYTES - 1);
}

static inline uint64_t page_up(uint64_t address)
{
    return page_down(address + PAGE_BYTES - 1);
}

static inline uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

struct range {
    uint64_t start, end;
};

static inline bool range_is_empty(struct range range)
{
    return range.start >= range.end;
}

static inline bool range_holds(struct range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

static inline bool ranges_overlap(struct range a, struct range b)
{
    return a.start < b.end && b.start < a.end;
}

// Reads as much of a file as fits. Gives the size, or a negative errno if it cannot be opened.
long read_whole_file(const char *path, void *to, size_t room);

size_t string_length(const char *text);
bool string_equal(const char *a, const char *b);
bool string_contains(const char *text, const char *part);
// What follows `prefix` in `text`, or NULL if it does not start so.
const char *string_after(const char *text, const char *prefix);
const char *string_file_name(const char *path);
// These write a NUL and return its address, so that calls chain.
char *append_string(char *to, const char *text);
char *append_number(char *to, uint64_t number);
char *append_hex(char *to, uint64_t number);
// Reads digits of the base (at most 16) and moves `*text` past them.
uint64_t parse_number(const char **text, unsigned base);
