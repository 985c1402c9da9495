// The checksums that can be recognised by their values, and so be worked out without the target.
#pragma once

#include "fields/map.h"

enum checksum_family {
    CRC_REFLECTED, // takes the lowest bit of each byte first
    CRC_NORMAL,
    ADLER_32,
    BYTE_SUM,
};

struct checksum_algorithm {
    const char *name; // a CRC's is that in the RevEng catalogue, if it has one
    enum checksum_family family;
    uint32_t size; // bytes
    uint32_t polynomial, initial, final_xor;
};

extern const struct checksum_algorithm checksum_algorithms[];
extern const size_t checksum_algorithm_count;

uint32_t checksum_of(size_t algorithm, struct input bytes);

// The size of the shortest prefix that has this checksum and at least `least` bytes; or 0.
uint32_t checksum_seek(size_t algorithm, struct input bytes, uint32_t least, uint32_t checksum);

// Makes every checksum of the map true. One that lies in its own span counts as zero there.
void checksums_update(const struct field_map *map, uint8_t *data);
