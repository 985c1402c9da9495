// Integers of 1 to 8 bytes inside an input, and the values that tend to upset programs.
#pragma once

#include <stdbool.h>
#include <stdint.h>

static inline uint64_t integer_load(const uint8_t *bytes, uint32_t width, bool big_endian)
{
    uint64_t value = 0;
    for (uint32_t i = 0; i < width; i++)
        value = value << 8 | bytes[big_endian ? i : width - 1 - i];
    return value;
}

static inline void integer_store(uint8_t *bytes, uint32_t width, bool big_endian, uint64_t value)
{
    for (uint32_t i = 0; i < width; i++, value >>= 8)
        bytes[big_endian ? width - 1 - i : i] = (uint8_t)value;
}

static inline uint64_t integer_truncate(uint64_t value, uint32_t width)
{
    return width < sizeof value ? value & ((1ULL << 8 * width) - 1) : value;
}

// Widens a signed number.
static inline uint64_t integer_extend(uint64_t value, uint32_t width)
{
    uint64_t sign = integer_truncate(UINT64_MAX, width) / 2 + 1;
    return (integer_truncate(value, width) ^ sign) - sign;
}

// AFL's interesting values, narrowest first: so many of them fit in 8, 16 and 32 bits.
enum {
    INTERESTING_8 = 9,
    INTERESTING_16 = 19,
    INTERESTING_32 = 27,
};

static inline int32_t interesting_value(uint32_t index)
{
    // clang-format off
    static const int32_t values[INTERESTING_32] = {
        INT8_MIN, -1, 0, 1, 16, 32, 64, 100, INT8_MAX,
        INT16_MIN, -129, 128, 255, 256, 512, 1000, 1024, 4096, INT16_MAX,
        INT32_MIN, -100663046, -32769, 32768, 65535, 65536, 100663045, INT32_MAX,
    };
    // clang-format on
    return values[index];
}

static inline uint32_t interesting_count(uint32_t width)
{
    return width == 1 ? INTERESTING_8 : width == 2 ? INTERESTING_16 : INTERESTING_32;
}
