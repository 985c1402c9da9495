// Counts and durations as people read them, in buffers that are returned by value.
#pragma once

#include <stdint.h>

struct figure {
    char text[40];
};

struct figure figure_count(uint64_t count); // 1,234,567
struct figure figure_duration(uint64_t ms); // 42s, 3m 05s, 2h 07m, 12d 03h

// `12 inputs`, and `1 input`.
struct figure figure_counted(uint64_t count, const char *noun);

// "42s ago", or `never` if `then_ms` is 0.
struct figure figure_age(uint64_t then_ms, uint64_t now_ms, const char *never);
