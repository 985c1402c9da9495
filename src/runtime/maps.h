// The kernel's list of this process's mappings.
#pragma once

#include "runtime/bare.h"

struct mapping {
    struct range range;
    uint64_t offset; // in the file
    int protection;
    bool shared, from_file;
    bool nameless; // shared memory that is anonymous, or a memfd
};

struct maps {
    long fd;
    size_t at, size;
    char buffer[2048];
};

void maps_open(struct maps *maps);
void maps_close(struct maps *maps);
// Gives the mappings in rising order, then false.
bool maps_next(struct maps *maps, struct mapping *mapping);

// Steps through the mappings as maps_next does, and says whether each has any page in use.
void maps_open_with_sizes(struct maps *maps);
bool maps_next_with_size(struct maps *maps, struct mapping *mapping, bool *is_empty);

// How many of the `limit` bytes at `address` the guest may execute.
size_t maps_executable_bytes(uint64_t address, size_t limit);
