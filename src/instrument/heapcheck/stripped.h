// Recognises libc's allocator and string routines in a static program that has no symbols.
#pragma once

#include "instrument/heapcheck/shared.h"
#include "model/image.h"

enum stripped_libc {
    LIBC_UNKNOWN,
    LIBC_GLIBC,
    LIBC_MUSL,
};

// Is given an ELF address, and a query without a place.
typedef void routine_visitor(void *context, uint64_t address, union heap_query query);

// Says whose allocator it has found. Part of one is not visited.
enum stripped_libc stripped_find_routines(const struct image *image, routine_visitor *visit,
                                          void *context);
