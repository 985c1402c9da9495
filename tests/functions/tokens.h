// One parser, behind each way in which a library may take its input. A `!` crashes it.
#pragma once

#include <stdio.h>

struct reader {
    int fd;
};

int tokens_in_memory(const char *data, size_t size);
int tokens_with_options(const int *options, size_t size, const char *data);
int tokens_in_range(const char *start, const char *end);
// The size stands for one that an earlier call has left in its register.
int tokens_in_string(const char *text, size_t unused);
int tokens_in_file(const char *path);
int tokens_in_stream(FILE *stream);
int tokens_in_descriptor(int fd);
int tokens_in_reader(const struct reader *reader);
// Gets the input, and runs the same code whatever its bytes are.
int tokens_ignore(const char *data, size_t size);
