// Default campaigns against comparisons behind layers.
#include <zlib.h>

#include "base/integer.h"
#include "system/command.h"

WORKSPACE_SUITE(layers);

enum {
    FOUND_A_CRASH = 3 // the exit status of --stop-on-crash
};

static void write_chunk(const char *path)
{
    static const char text[] = "a line of text, and a line of text, and another line of text";
    uint8_t chunk[128] = "....DATA";
    uLongf size = sizeof chunk - 12;
    cr_assert_eq(compress(chunk + 8, &size, (const Bytef *)text, sizeof text), Z_OK);
    integer_store(chunk, 4, true, size);
    integer_store(chunk + 8 + size, 4, true, crc32(0, chunk + 4, (uInt)size + 4));
    write_bytes(path, chunk, size + 12);
}

// `mode` may be NULL.
static void expect_crash(const char *mode)
{
    struct result result = RUN(TRUZZ_PT, "-i", "seeds", "-o", "out", "-s", "1", "-E", "100000",
                               "--stop-on-crash", "--", GUEST("layered"), mode);
    cr_expect_eq(result.status, FOUND_A_CRASH, "%s", result.err.bytes);
    result_close(&result);
    expect_success(RUN("/bin/sh", "-c", "ls out/default/*/id:*,op:layer,*"));
}

Test(layers, comparisons_are_solved_behind_zlib_and_a_crc)
{
    write_chunk("seeds/chunk");
    expect_crash(NULL);
}

Test(layers, and_behind_base64_around_those)
{
    write_chunk("chunk");
    expect_success(RUN("/bin/sh", "-c", "mkdir seeds && base64 chunk >seeds/chunk"));
    expect_crash("base64");
}
