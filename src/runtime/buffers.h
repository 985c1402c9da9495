// The guest's memory that a call reads into or writes from: one buffer, or a vector of them.
#pragma once

#include <sys/uio.h>

#include "runtime/thread.h"

// The kernel moves no more than this at once.
#define MAX_TRANSFER 0x7ffff000UL

struct buffers {
    uint64_t address, count; // of bytes, or of iovecs
    bool is_vector;
};

// Of read, write, and their positioned and vectored forms.
struct buffers buffers_of(const struct syscall *call);

// Applies `move` to each until one comes short. These give a number of bytes, or a negative errno.
long buffers_each(struct buffers buffers, long (*move)(void *state, struct iovec buffer),
                  void *state);
long buffers_size(struct buffers buffers);
// Copy as much as both sides have. Filling starts `skipped` bytes into the buffers.
long buffers_fill(struct buffers buffers, size_t skipped, const void *from, size_t size);
long buffers_drain(struct buffers buffers, void *to, size_t size);
