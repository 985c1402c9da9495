#include "fields/checksum.h"

#include <string.h>

#include "base/integer.h"
#include "base/memory.h"

enum {
    ADLER_MODULUS = 65521,
    MAX_NESTING = 3, // of checksums whose spans hold other checksums
};

// A normal CRC is worked out in the upper bits of 32, and its constants stand there too.
const struct checksum_algorithm checksum_algorithms[] = {
    {"CRC-32", CRC_REFLECTED, 4, 0xedb88320, UINT32_MAX, UINT32_MAX},
    {"Adler-32", ADLER_32, 4, 0, 1, 0},
    {"CRC-32C", CRC_REFLECTED, 4, 0x82f63b78, UINT32_MAX, UINT32_MAX},
    {"CRC-32/BZIP2", CRC_NORMAL, 4, 0x04c11db7, UINT32_MAX, UINT32_MAX},
    {"CRC-32/MPEG-2", CRC_NORMAL, 4, 0x04c11db7, UINT32_MAX, 0},
    {"CRC-32 from 0", CRC_NORMAL, 4, 0x04c11db7, 0, 0},
    {"32-bit sum", BYTE_SUM, 4, 0, 0, 0},
    {"CRC-16/ARC", CRC_REFLECTED, 2, 0xa001, 0, 0},
    {"CRC-16/MODBUS", CRC_REFLECTED, 2, 0xa001, UINT16_MAX, 0},
    {"CRC-16/XMODEM", CRC_NORMAL, 2, 0x10210000, 0, 0},
    {"CRC-16/IBM-3740", CRC_NORMAL, 2, 0x10210000, 0xffff0000, 0},
    {"CRC-16/UMTS", CRC_NORMAL, 2, 0x80050000, 0, 0},
    {"16-bit sum", BYTE_SUM, 2, 0, 0, 0},
};

const size_t checksum_algorithm_count = COUNT_OF(checksum_algorithms);

static uint32_t crc_tables[COUNT_OF(checksum_algorithms)][256];

static __attribute__((constructor)) void make_crc_tables(void)
{
    for (size_t i = 0; i < checksum_algorithm_count; i++) {
        uint32_t polynomial = checksum_algorithms[i].polynomial;
        bool is_reflected = checksum_algorithms[i].family == CRC_REFLECTED;
        for (uint32_t byte = 0; polynomial && byte < 256; byte++) {
            uint32_t crc = is_reflected ? byte : byte << 24;
            for (int bit = 0; bit < 8; bit++)
                crc = is_reflected ? crc >> 1 ^ (crc & 1) * polynomial
                                   : crc << 1 ^ (crc >> 31) * polynomial;
            crc_tables[i][byte] = crc;
        }
    }
}

static inline uint32_t take_byte(size_t algorithm, uint32_t state, uint8_t byte)
{
    switch (checksum_algorithms[algorithm].family) {
    case CRC_REFLECTED:
        return state >> 8 ^ crc_tables[algorithm][(uint8_t)state ^ byte];
    case CRC_NORMAL:
        return state << 8 ^ crc_tables[algorithm][state >> 24 ^ byte];
    case ADLER_32: {
        uint32_t sum = ((uint16_t)state + (uint32_t)byte) % ADLER_MODULUS;
        return ((state >> 16) + sum) % ADLER_MODULUS << 16 | sum;
    }
    default:
        return state + byte;
    }
}

static inline uint32_t result_of(const struct checksum_algorithm *algorithm, uint32_t state)
{
    state ^= algorithm->final_xor;
    return algorithm->family == CRC_NORMAL ? state >> (32 - 8 * algorithm->size)
                                           : (uint32_t)integer_truncate(state, algorithm->size);
}

uint32_t checksum_of(size_t algorithm, struct input bytes)
{
    uint32_t state = checksum_algorithms[algorithm].initial;
    for (uint32_t i = 0; i < bytes.size; i++)
        state = take_byte(algorithm, state, bytes.data[i]);
    return result_of(&checksum_algorithms[algorithm], state);
}

uint32_t checksum_seek(size_t algorithm, struct input bytes, uint32_t least, uint32_t checksum)
{
    uint32_t state = checksum_algorithms[algorithm].initial;
    for (uint32_t size = 1; size <= bytes.size; size++) {
        state = take_byte(algorithm, state, bytes.data[size - 1]);
        if (result_of(&checksum_algorithms[algorithm], state) == checksum && size >= least)
            return size;
    }
    return 0;
}

// Returns whether it had been false.
static bool update(const struct format_field *field, uint8_t *data)
{
    uint64_t old = field_value(field, data);
    memset(data + field->at, 0, field->size);
    uint32_t checksum = checksum_of(
        field->algorithm, (struct input){data + field->span.from, range_size(field->span)});
    field_store(field, data, checksum);
    return checksum != old;
}

void checksums_update(const struct field_map *map, uint8_t *data)
{
    bool is_stale = true;
    for (int pass = 0; is_stale && pass < MAX_NESTING; pass++) {
        uint32_t reach = 0; // of the spans that are done
        is_stale = false;
        FOR_EACH_FIELD (field, map) {
            if (field->kind != FIELD_CHECKSUM)
                continue;
            is_stale |= update(field, data) && field->at < reach;
            reach = field->span.to > reach ? field->span.to : reach;
        }
    }
}
