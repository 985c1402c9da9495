// Aborts if its input gets through the checks that argv[1] names. The input is argv[2], or stdin.
#include <byteswap.h>
#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OPAQUE(value) __asm__ volatile("" : "+r"(value))

static uint32_t u32(const uint8_t *bytes)
{
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static uint64_t u64(const uint8_t *bytes)
{
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

// A 32-bit magic, a 64-bit magic, a keyword, and a big-endian length that counts the rest.
static bool header(const uint8_t *data, size_t size)
{
    size_t keyword_size = 11;
    OPAQUE(keyword_size);
    return size >= 27 && u32(data) == 0xc0dec0de && u64(data + 4) == 0x1badb002deadbeef &&
           memcmp(data + 12, "open sesame", keyword_size) == 0 &&
           be32toh(u32(data + 23)) == size - 27 && size > 1500;
}

static bool magic(const uint8_t *data, size_t size)
{
    return size >= 4 && u32(data) == 0xc0dec0de;
}

static bool wide_magic(const uint8_t *data, size_t size)
{
    uint64_t value = bswap_64(u64(data + 3));
    OPAQUE(value);
    return size >= 11 && value == 0x1badb002deadbeef;
}

static bool inlined(const uint8_t *data, size_t size)
{
    return size >= 20 && memcmp(data + 4, "sixteen letters!", 16) == 0;
}

// What Clang makes of a memcmp of 13 bytes.
static bool overlapping(const uint8_t *data, size_t size)
{
    int first = u64(data) == u64((const uint8_t *)"thirteen char");
    int second = u64(data + 5) == u64((const uint8_t *)"thirteen char" + 5);
    OPAQUE(first);
    OPAQUE(second);
    return first + second == 2;
}

// The size is compared with the length where the spy does not look.
static bool payload(const uint8_t *data, size_t size)
{
    uint32_t length = be32toh(u32(data));
    OPAQUE(length);
    if (size < 4 || length < 3000 || length > 4000)
        return false;
    FILE *rest = fmemopen((void *)(data + 4), size - 4, "r");
    static char copy[4000];
    return rest && fread(copy, length, 1, rest) == 1 && fgetc(rest) == EOF;
}

// No check of the size gives away how long the input has to be.
static bool string(const uint8_t *data, size_t size)
{
    return strcmp((const char *)data + 2, "a rather long password") == 0;
}

static bool number(const uint8_t *data, size_t size)
{
    const char *equals = strchr((const char *)data, '=');
    return equals && strtol(equals + 1, NULL, 10) == 73910458;
}

static bool narrow(const uint8_t *data, size_t size)
{
    int64_t value = (int16_t)(data[4] << 8 | data[5]);
    int64_t other = (int32_t)u32(data + 8);
    OPAQUE(value);
    OPAQUE(other);
    return size >= 12 && value == -12345 && other == -1234567890;
}

// No value that the input is compared with will do.
static bool between(const uint8_t *data, size_t size)
{
    uint32_t low = 0x5eed1000;
    uint32_t high = low + 2;
    OPAQUE(low);
    OPAQUE(high);
    return size >= 4 && u32(data) > low && u32(data) < high;
}

static bool biased(const uint8_t *data, size_t size)
{
    uint32_t value = u32(data + 4) - 0x6ffffd00;
    OPAQUE(value);
    return size >= 8 && value == 0x1234;
}

static bool branchless(const uint8_t *data, size_t size)
{
    int first = u32(data) == 0xc0dec0de;
    int second = u32(data + 4) == 0x1badb002;
    int third = u32(data + 8) == 0xfeedface;
    OPAQUE(first);
    OPAQUE(second);
    OPAQUE(third);
    return size >= 12 && first + second + third == 3;
}

static bool loop(const uint8_t *data, size_t size)
{
    const char *word = "compared one byte at a time";
    OPAQUE(word);
    for (size_t i = 0; word[i]; i++)
        if (data[i] != (uint8_t)word[i])
            return false;
    return true;
}

static bool checksum(const uint8_t *data, size_t size)
{
    uint32_t sum = 1;
    for (size_t i = 4; i < size; i++)
        sum = sum * 65599 + data[i];
    return size >= 12 && u32(data) == sum;
}

// The input holds no copy of the operand, but each of its bits decides one bit of that.
static bool scrambled(const uint8_t *data, size_t size)
{
    if (size < 16)
        return false;
    uint32_t value = (u32(data + 9) << 13 | u32(data + 9) >> 19) ^ 0x9e3779b9;
    OPAQUE(value);
    return value == 0xc0dec0de;
}

// The check behind the checksum is out of reach for any change that leaves that as it is.
static bool sealed(const uint8_t *data, size_t size)
{
    return checksum(data, size) && u32(data + 4) == 0xc0dec0de;
}

// Behind the checksum lies a check that only chance passes, as its operand is no copy of the input.
static bool sealed_bits(const uint8_t *data, size_t size)
{
    if (!checksum(data, size))
        return false;
    unsigned bits = data[6] >> 7 & data[7] >> 7;
    OPAQUE(bits);
    return bits;
}

// No comparison ever has the word for an operand.
static bool hashed(const uint8_t *data, size_t size)
{
    const char *word = "xyzzy-plugh";
    OPAQUE(word);
    uint32_t hashes[2] = {0};
    for (size_t i = 0; word[i]; i++) {
        hashes[0] = hashes[0] * 65599 + (uint8_t)word[i];
        hashes[1] = hashes[1] * 65599 + data[i];
    }
    return hashes[0] == hashes[1];
}

int main(int argc, char **argv)
{
    static const struct {
        char name[12];
        bool (*passes)(const uint8_t *data, size_t size);
    } gates[] = {
        {"header", header},
        {"magic", magic},
        {"wide_magic", wide_magic},
        {"inlined", inlined},
        {"string", string},
        {"number", number},
        {"narrow", narrow},
        {"between", between},
        {"branchless", branchless},
        {"biased", biased},
        {"checksum", checksum},
        {"scrambled", scrambled},
        {"loop", loop},
        {"hashed", hashed},
        {"sealed", sealed},
        {"sealed_bits", sealed_bits},
        {"payload", payload},
        {"overlapping", overlapping},
    };
    size_t gate = 0;
    while (strcmp(gates[gate].name, argv[1]) != 0)
        gate++;

    static uint8_t data[4096];
    FILE *input = argc > 2 ? fopen(argv[2], "rb") : stdin;
    if (input && gates[gate].passes(data, fread(data, 1, sizeof data - 1, input)))
        abort();
    return 0;
}
