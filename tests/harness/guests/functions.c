// Functions for --function to call. Each prints what it was given.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "functions.h"

// Unbuffered, since nothing flushes the output of a stripped static program.
#define say(...) dprintf(STDOUT_FILENO, __VA_ARGS__)

static const char *state = "not constructed";
static volatile int sink;

__attribute__((constructor)) static void construct(void)
{
    state = "constructed";
}

CALLED void show(const char *data, size_t size)
{
    say("%s: %.*s\n", state, (int)size, data);
}

CALLED void show_forms(const char *string, const char *path, int fd, FILE *file)
{
    char by_path[16] = "", by_fd[16] = "", by_file[16] = "";
    FILE *opened = fopen(path, "r");
    if (opened && fgets(by_path, sizeof by_path, opened) && read(fd, by_fd, sizeof by_fd - 1) > 0 &&
        fgets(by_file, sizeof by_file, file))
        say("%s %s %s %s\n", string, by_path, by_fd, by_file);
}

CALLED void show_many(int a, double b, long c, const char *d, float e, void *f, size_t g, int h,
                      const char *i, int j)
{
    printf("%d %.2f %ld %s %.2f %d %zu %d %s %d\n", a, b, c, d, e, f == NULL, g, h, i, j);
}

CALLED void copy(char *out, size_t *room, const char *data, size_t size)
{
    say("room for %zu\n", *room);
    memcpy(out, data, *room = size);
}

CALLED char *create(const char *text)
{
    return *text == '0' ? NULL : strdup(text);
}

CALLED int create_into(char **handle, const char *text)
{
    return (*handle = create(text)) ? 0 : -1;
}

CALLED void destroy(char *handle)
{
    say("destroyed %c\n", *handle);
    free(handle);
}

CALLED void read_past(const uint8_t *data, size_t size)
{
    sink = data[size];
}

CALLED int count_nested(const struct context *context, const char *data, size_t size)
{
    if (size && *data == '(')
        return sink = 1 + count_nested(context, data + 1, size - 1);
    if (size && *data == '!')
        abort();
    say("%s at %.*s\n", context->name, (int)size, data);
    return 0;
}

CALLED void read_rest(const struct context *context)
{
    char rest[16] = "";
    if (read(context->fd, rest, sizeof rest - 1) > 0)
        say("%s reads %s\n", context->name, rest);
}

#ifdef __GLIBC__
static void chosen(const char *data, size_t size)
{
    say("chosen: %.*s\n", (int)size, data);
}

__attribute__((used)) static __typeof__(chosen) *choose(void)
{
    return chosen;
}

void indirect(const char *data, size_t size) __attribute__((ifunc("choose")));
#endif
