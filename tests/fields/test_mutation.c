// What a campaign, tmin and the report make of a map.
#include <zlib.h>

#include "base/integer.h"
#include "system/command.h"

WORKSPACE_SUITE(mapped);

struct chunk {
    char tag;
    uint32_t size;
};

// For the guest `nested`. The list ends with a tag of 0.
static void write_chunks(const char *path, const struct chunk *chunks)
{
    uint8_t bytes[1024] = {1, 2};
    uint32_t end = 4;
    for (; chunks->tag; end += 4 + chunks++->size) {
        memset(bytes + end, chunks->tag, 2);
        integer_store(bytes + end + 2, 2, true, chunks->size);
        memset(bytes + end + 4, 0x99, chunks->size);
    }
    integer_store(bytes + 2, 2, true, end - 4);
    integer_store(bytes + end, 4, true, crc32(0, bytes, end));
    write_bytes(path, bytes, end + 4);
}

Test(mapped, a_campaign_builds_a_chunk_that_no_seed_has)
{
    write_chunks("seeds/one", (struct chunk[]){{'A', 10}, {'C', 12}, {0}});
    expect_success(
        TRUZZ("-i", "seeds", "-o", "out", "-s", "1", "-E", "20000", "--", GUEST("nested")));
    cr_expect_geq(campaign_statistic("saved_crashes"), 1);
    expect_success(TRUZZ("-i", "seeds", "-o", "blind", "-s", "1", "-E", "20000",
                         "--no-byte-analysis", "--", GUEST("nested")));
    cr_expect_eq(count_files("blind/default/crashes/id*"), 0);

    struct result page = TRUZZ("report", "out", "-o", "-");
    cr_expect(strstr(page.out.bytes, "<rect class=checksum"));
    cr_expect(strstr(page.out.bytes, "<title>At 2: length 30, big-endian, of 4..34</title>"));
    result_close(&page);
}

Test(mapped, tmin_drops_chunks_from_within_a_checksum)
{
    write_chunks("crash",
                 (struct chunk[]){{'C', 33}, {'B', 40}, {'D', 101}, {'A', 57}, {'E', 9}, {0}});
    expect_success(TRUZZ("tmin", "-i", "crash", "-o", "small", "--", GUEST("nested")));
    struct contents small = read_contents("small");
    cr_expect_eq(small.size, 4 + 44 + 4 + 4, "%zu bytes", small.size);
    free(small.bytes);
}
