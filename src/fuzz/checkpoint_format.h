// The checkpoint as it is stored: a header, a record for each entry, and a checksum of all that.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define CHECKPOINT_MAGIC "truzz-pt state\n"

enum {
    CHECKPOINT_VERSION = 2
};

struct checkpoint_header {
    char magic[sizeof CHECKPOINT_MAGIC];
    uint32_t version, records;
    uint32_t cursor, count_at_cycle_start;
    uint32_t largest_seed;
    uint32_t min_interval; // with the next two, the options of byte analysis
    float threshold, floor;
};

// Items follow, up to one with END_TAG.
struct checkpoint_record {
    uint64_t hash; // of the entry's contents
    uint32_t size;
    uint32_t rank, rounds, stalls, protected_bytes;
    uint32_t reserved;
};

// Its bytes follow.
struct checkpoint_item {
    char tag[4];
    uint32_t size;
};

#define PROTECTION_TAG "prot"
#define END_TAG        "end."

_Static_assert(sizeof(struct checkpoint_header) == 48 && sizeof(struct checkpoint_record) == 32 &&
                   sizeof(struct checkpoint_item) == 8,
               "stored as they are");

struct stretch {
    const uint8_t *data;
    size_t size;
};

// Moves the first `size` bytes of `*rest` to `*taken`, if there are so many.
bool checkpoint_take(struct stretch *rest, size_t size, struct stretch *taken);
// Likewise, to a copy.
bool checkpoint_read(struct stretch *rest, void *copy, size_t size);
void checkpoint_put_item(FILE *out, const char *tag, const void *bytes, size_t size);

// Writes so many records of version 1 as those of today. False if they are damaged.
bool checkpoint_upgrade(struct stretch records, uint32_t count, FILE *out);
