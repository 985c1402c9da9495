#include "runtime/bare.h"

#include <fcntl.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void *memcpy(void *restrict to, const void *restrict from, size_t size)
{
    void *end = to;
    __asm__ volatile("rep movsb" : "+D"(end), "+S"(from), "+c"(size) : : "memory");
    return to;
}

void *memset(void *to, int byte, size_t size)
{
    void *end = to;
    __asm__ volatile("rep stosb" : "+D"(end), "+c"(size) : "a"(byte) : "memory");
    return to;
}

int memcmp(const void *a, const void *b, size_t size)
{
    const uint8_t *left = a, *right = b;
    for (size_t i = 0; i < size; i++)
        if (left[i] != right[i])
            return left[i] - right[i];
    return 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

long read_whole_file(const char *path, void *to, size_t room)
{
    long fd = sys(open, path, O_RDONLY | O_CLOEXEC), size = 0;
    if (fd < 0)
        return fd;
    for (long got; (got = sys(read, fd, (char *)to + size, room - (size_t)size)) > 0;)
        size += got;
    sys(close, fd);
    return size;
}

size_t string_length(const char *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

const char *string_after(const char *text, const char *prefix)
{
    for (; *prefix; text++, prefix++)
        if (*text != *prefix)
            return NULL;
    return text;
}

bool string_equal(const char *a, const char *b)
{
    const char *rest = string_after(a, b);
    return rest && !*rest;
}

bool string_contains(const char *text, const char *part)
{
    for (; *text; text++)
        if (string_after(text, part))
            return true;
    return false;
}

const char *string_file_name(const char *path)
{
    const char *name = path;
    for (; *path; path++)
        if (*path == '/')
            name = path + 1;
    return name;
}

char *append_string(char *to, const char *text)
{
    while ((*to = *text++))
        to++;
    return to;
}

static char *append_digits(char *to, uint64_t number, unsigned base)
{
    if (number >= base)
        to = append_digits(to, number / base, base);
    *to++ = "0123456789abcdef"[number % base];
    *to = '\0';
    return to;
}

char *append_number(char *to, uint64_t number)
{
    return append_digits(to, number, 10);
}

char *append_hex(char *to, uint64_t number)
{
    return append_digits(to, number, 16);
}

uint64_t parse_number(const char **text, unsigned base)
{
    for (uint64_t number = 0;; ++*text) {
        unsigned c = (unsigned char)**text;
        unsigned digit = c >= 'a' ? c - 'a' + 10 : c <= '9' ? c - '0' : base;
        if (digit >= base)
            return number;
        number = number * base + digit;
    }
}
