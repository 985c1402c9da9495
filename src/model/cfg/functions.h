// Where a module's functions lie, as far as its symbols and its unwind tables say.
#pragma once

#include "model/image.h"

enum extent_kind {
    EXTENT_FUNCTION,
    EXTENT_UNKNOWN, // code or padding that nothing describes
    EXTENT_STUBS,   // a procedure linkage table
};

struct extent {
    uint64_t address, end;
    const char *name; // in the image; or NULL
    enum extent_kind kind;
};

struct extent_list {
    struct extent *items;
    size_t count, capacity;
};

// Divides all of the image's code into extents, which are sorted and disjoint. Each lies within
// the bytes of one segment. The caller frees `items`.
struct extent_list functions_find(const struct image *image);
