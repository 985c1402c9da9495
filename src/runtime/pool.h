// Memory for what the runtime keeps in the kernel's place: threads, pipes, timers, files. It is
// mapped as the guest's own is, so it is part of the snapshot, and needs no code to restore it.
#pragma once

#include "runtime/bare.h"

struct guest;

enum {
    POOL_MAX_BYTES = 8 << 20, // of one block
};

// A zeroed struct is empty.
struct pool {
    struct range unused;
    struct pool_block **free; // a list for each power of two
};

// Gives a block that is aligned to 64 bytes, and holds anything.
void *pool_take(struct guest *guest, size_t size);
void pool_give(struct guest *guest, void *block, size_t size);

// A block with the arguments as its initializer.
#define POOL_NEW(guest, type, ...)                                                                 \
    ((type *)memcpy(pool_take(guest, sizeof(type)), &(type){__VA_ARGS__}, sizeof(type)))
#define POOL_DELETE(guest, object) pool_give(guest, object, sizeof *(object))
