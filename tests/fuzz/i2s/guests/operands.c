// Aborts if its standard input passes the check that its argument names.
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#define SENTENCE                                                                                   \
    "It takes several records to hold this sentence, since it goes on and on, for well over "      \
    "one hundred bytes in all."

enum {
    ROOM = 1024
};

static char text[ROOM + 1];
static const uint8_t *const bytes = (const uint8_t *)text;

static uint64_t little(size_t at, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, bytes + at, size);
    return value;
}

static uint64_t big(size_t at, size_t size)
{
    return __builtin_bswap64(little(at, size)) >> (64 - 8 * size);
}

static float float_of(uint64_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static double double_of(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static const wchar_t *widened(uint64_t (*load)(size_t, size_t), size_t stride)
{
    static wchar_t wide[ROOM / 4];
    for (size_t i = 0; i + 2 < ROOM / 4; i++)
        wide[i] = (wchar_t)load(4 + i * stride, stride);
    return wide;
}

// As in any parser, a branch depends on the numeral. Otherwise trimming would remove it.
static bool has_numeral(void)
{
    return strspn(text + 20, "-0123456789") > 0;
}

static bool long_string(void)
{
    return strcmp(text + 3, SENTENCE) == 0;
}
static bool long_block(void)
{
    return memcmp(text + 5, "\0\1\2" SENTENCE, 99) == 0;
}
static bool long_token(void)
{
    char *end = strchr(text, '\n');
    if (!end)
        return false;
    *end = 0;
    return strcmp(text, "a token of exactly sixty-four bytes, which fills its two records") == 0;
}

static bool wide_from_bytes(void)
{
    return wcscmp(widened(little, 1), L"Document Summary Stream") == 0;
}
static bool wide_from_utf16(void)
{
    return wcsncmp(widened(little, 2), L"Größe in € und £", 16) == 0;
}
static bool wide_from_utf16be(void)
{
    return wcscmp(widened(big, 2), L"Compound Object") == 0;
}
static bool wide_from_utf32(void)
{
    return wmemcmp(widened(little, 4), L"Eleven \U0001F600 ok", 11) == 0;
}
static bool narrow_from_utf16(void)
{
    char narrow[13] = {0};
    for (size_t i = 0; i < 12; i++)
        narrow[i] = text[2 * i];
    return strncmp(narrow, "ProductTitle", 12) == 0;
}

static bool loop_of_bytes(void)
{
    for (size_t i = 0; i < sizeof SENTENCE - 1; i++)
        if (text[2 + i] != (SENTENCE[i] ^ 0x15))
            return false;
    return true;
}

static bool loop_of_words(void)
{
    for (size_t i = 0; i < 150; i++)
        if (big(2 * i, 2) != (uint16_t)(i * i * 977 + 0x4d31))
            return false;
    return true;
}

static bool float_equal(void)
{
    return float_of(little(6, 4)) == -273.15F;
}
static bool float_widened(void)
{
    double value = float_of(big(3, 4));
    return value > 44100.123 && value < 44100.14;
}
static bool double_equal(void)
{
    return double_of(big(9, 8)) == 6.02214076e23;
}
static bool double_range(void)
{
    double value = double_of(little(2, 8));
    return value > 0.7071 && value < 0.70711;
}
static bool decimal_equal(void)
{
    return strtof(text, NULL) == 29.97F;
}
static bool decimal_range(void)
{
    double value = strtod(text + 20, NULL);
    return has_numeral() && value < -1013.25 && value > -1013.26;
}
static bool float_scaled(void)
{
    double value = (double)(uint32_t)little(4, 4) / 65536;
    return value > 2200.5 && value < 2200.501;
}

static bool bits_little(void)
{
    return (little(5, 4) >> 3 & 0x3ffffff) == 0x2b5c9e1;
}
static bool bits_big(void)
{
    return (big(7, 5) >> 5 & 0x7fffffff) == 0x5a17c3d9;
}
static bool bits_adjacent(void)
{
    uint64_t word = big(1, 8);
    volatile uint64_t rate = word >> 44, depth = word >> 23 & 0x1fffff,
                      count = word >> 1 & 0x3fffff;
    return rate == 0xac441 && depth == 0x1337c5 && count == 0x2f00d3;
}

static bool linear(void)
{
    volatile uint32_t value = (uint32_t)big(10, 4) * 40503 + 77;
    return value == 0x7e1d44b2;
}
static bool quotient(void)
{
    volatile uint64_t value = little(12, 6) / 1000;
    return value == 1798704000;
}
static bool square(void)
{
    uint64_t side = big(8, 3);
    return side * side + side == 9000017ULL * 9000018;
}
static bool numeral_scaled(void)
{
    volatile long value = strtol(text + 20, NULL, 10) * 60 + 11;
    return has_numeral() && value == 7654321 * 60 + 11;
}

#define CHECK(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }

static const struct {
    const char *name;
    bool (*passes)(void);
} checks[] = {
    CHECK(long_string),     CHECK(long_block),
    CHECK(long_token),      CHECK(wide_from_bytes),
    CHECK(wide_from_utf16), CHECK(wide_from_utf16be),
    CHECK(wide_from_utf32), CHECK(narrow_from_utf16),
    CHECK(loop_of_bytes),   CHECK(loop_of_words),
    CHECK(float_equal),     CHECK(float_widened),
    CHECK(double_equal),    CHECK(double_range),
    CHECK(decimal_equal),   CHECK(decimal_range),
    CHECK(float_scaled),    CHECK(bits_little),
    CHECK(bits_big),        CHECK(bits_adjacent),
    CHECK(linear),          CHECK(quotient),
    CHECK(square),          CHECK(numeral_scaled),
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 2 && i < sizeof checks / sizeof *checks; i++) {
        if (strcmp(argv[1], checks[i].name) != 0)
            continue;
        if (read(STDIN_FILENO, text, ROOM) >= 0 && checks[i].passes())
            abort();
        return EXIT_SUCCESS;
    }
    return EXIT_FAILURE;
}
