// Remembers what the kernel said about absolute paths outside the scratch directory, so that a
// campaign's searches for locales, plugins and settings reach the kernel only once. It is not used
// for a target that may write out there.
#pragma once

#include "runtime/thread.h"

struct lookup {
    uint64_t key; // 0 while the entry is being written
    long result;
    uint8_t data[sizeof(struct stat)]; // what the call stored in the guest's buffer
    uint32_t size;
};

// Shared by all workers, which run one at a time.
struct lookups {
    bool distrusted; // the target has written outside after all: the kernel could not prevent it
    struct lookup entries[2048];
};

// A key is a hash of the call, its path and its flags. `buffer` is the guest's, for the answer.

// Gives the call's result, or SYSCALL_AGAIN if the kernel must be asked.
long lookups_recall(struct lookups *lookups, uint64_t key, uint64_t buffer);
void lookups_remember(struct lookups *lookups, uint64_t key, long result, uint64_t buffer,
                      size_t size);
