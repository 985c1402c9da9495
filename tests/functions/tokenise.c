// tokenise WAY [FILE]: gives the file, or stdin, to libtokens in that way.
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "tokens.h"

static char data[256];
static volatile int capitals;

// These two have only addresses once stripped. Being weak, they are neither inlined nor changed.
__attribute__((weak)) int count_capitals(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (text[i] >= 'A' && text[i] <= 'Z')
            capitals++;
    return 0;
}

__attribute__((weak)) int call_in_tail(const char *text, size_t size)
{
    return tokens_in_memory(text, size);
}

int main(int argc, char **argv)
{
    const char *way = argv[1];
    if (strcmp(way, "nothing") == 0)
        return 0;
    if (strcmp(way, "path") == 0)
        return tokens_in_file(argv[2]);
    if (strcmp(way, "stream") == 0)
        return tokens_in_stream(fopen(argv[2], "r"));

    int fd = argc > 2 ? open(argv[2], strcmp(way, "writable") ? O_RDONLY : O_RDWR) : STDIN_FILENO;
    if (strcmp(way, "descriptor") == 0 || strcmp(way, "writable") == 0)
        return tokens_in_descriptor(fd);
    if (strcmp(way, "reader") == 0)
        return tokens_in_reader(&(struct reader){fd});

    size_t size = (size_t)read(fd, data, sizeof data - 1);
    if (strcmp(way, "options") == 0)
        return tokens_with_options(&(int){7}, size, data);
    if (strcmp(way, "range") == 0)
        return tokens_in_range(data, data + size);
    if (strcmp(way, "string") == 0)
        return tokens_in_string(data, size);
    if (strcmp(way, "ignore") == 0)
        return tokens_ignore(data, size);
    if (strcmp(way, "late") == 0)
        return tokens_in_memory("first", 5) + tokens_in_memory(data, size);
    return count_capitals(data, size) + tokens_ignore(data, size) + call_in_tail(data, size);
}
