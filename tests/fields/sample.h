// A small input with every kind of relation, and its true map.
#pragma once

#include "fields/edit.h"

enum {
    SAMPLE_ROOM = 400, // bytes
};

// A header with a count, a table of offsets and sizes, what those point at, and nested chunks that
// each end in a CRC-32. The buffer ends at `max_size`, for ASan's sake.
struct mapped_input sample_open(void);
void sample_close(struct mapped_input *sample);

// Whether the fields are in order, and they and their spans lie within the input.
bool map_fits(const struct field_map *map, uint32_t size);

// Whether each relation says what its span is.
bool map_is_true(const struct field_map *map, struct input input);
