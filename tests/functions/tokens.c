#include "tokens.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define INLINE static inline __attribute__((always_inline))

static volatile int digits, letters, spaces, others;

INLINE int parse(const char *data, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (data[i] == '!')
            abort();
        if (data[i] >= '0' && data[i] <= '9')
            digits++;
        else if (data[i] >= 'a' && data[i] <= 'z')
            letters++;
        else if (data[i] == ' ')
            spaces++;
        else
            others++;
    }
    return 0;
}

INLINE int parse_descriptor(int fd)
{
    char data[256];
    ssize_t size = read(fd, data, sizeof data);
    return size < 0 ? 1 : parse(data, (size_t)size);
}

int tokens_in_memory(const char *data, size_t size)
{
    return parse(data, size);
}

int tokens_with_options(const int *options, size_t size, const char *data)
{
    return *options == 7 ? parse(data, size) : 1;
}

int tokens_in_range(const char *start, const char *end)
{
    return parse(start, (size_t)(end - start));
}

int tokens_in_string(const char *text, size_t unused)
{
    (void)unused;
    return parse(text, strlen(text));
}

int tokens_in_file(const char *path)
{
    return parse_descriptor(open(path, O_RDONLY));
}

int tokens_in_stream(FILE *stream)
{
    char data[256];
    return parse(data, fread(data, 1, sizeof data, stream));
}

int tokens_in_descriptor(int fd)
{
    return parse_descriptor(fd);
}

int tokens_in_reader(const struct reader *reader)
{
    return parse_descriptor(reader->fd);
}

int tokens_ignore(const char *data, size_t size)
{
    (void)data;
    for (size_t i = 0; i < size; i++)
        others++;
    return 0;
}

#ifdef FUZZ_TARGET
int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    return parse(data, size);
}
#endif
