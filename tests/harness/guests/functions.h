#pragma once

#include <stddef.h>

// The compiler must leave such a function, and each call of it, as it is written.
#if __has_attribute(noipa)
#define CALLED __attribute__((noipa))
#else
#define CALLED __attribute__((noinline))
#endif

struct context {
    const char *name;
    int fd;
};

int count_nested(const struct context *context, const char *data, size_t size);
void read_rest(const struct context *context);
