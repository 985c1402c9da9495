// What release 0.1.0 stored still opens, whole. Never make these files again: add a release's own.
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "support.h"

WORKSPACE_SUITE(release);

static void copy_release(void)
{
    expect_success(RUN("/bin/cp", "-r", STORED_RELEASE "/.", "."));
}

Test(release, its_campaign_is_read)
{
    copy_release();
    struct result status = TRUZZ("status", "--json", "out");
    cr_expect(strstr(status.out.bytes, "1201"), "%s", status.out.bytes);
    expect_success(status);

    struct result triage = TRUZZ("triage", "out", "--baseline", "triage.json", "--no-minimise",
                                 "-t", "150", "--", "./program");
    cr_expect(strstr(triage.out.bytes, "1 distinct bug and 1 hang"), "%s", triage.out.bytes);
    cr_expect(strstr(triage.out.bytes, "(b4f142d7)") && strstr(triage.out.bytes, "1 still there"));
    expect_success(triage);
}

Test(release, its_campaign_resumes_with_its_state)
{
    copy_release();
    remember_findings();
    struct result resumed = TRUZZ("--host", "afl", "-i", "-", OPTIONS("1"), "--", "./program");
    cr_expect_null(strstr(resumed.err.bytes, "has changed"), "%s", resumed.err.bytes);
    cr_expect_null(strstr(resumed.err.bytes, "saved state"), "%s", resumed.err.bytes);
    expect_success(resumed);

    expect_findings_kept();
    cr_expect_gt(campaign_statistic("execs_done"), 1201);
    cr_expect_eq(campaign_statistic("corpus_count"), 10);
    cr_expect_eq(campaign_statistic("saved_hangs"), 1);
    cr_expect_eq(campaign_statistic("distinct_bugs"), 1);
    // Only `state` has these.
    cr_expect_eq(campaign_statistic("pending_total"), 9);
    cr_expect_eq(campaign_statistic("bytes_protected"), 1);
}

// The trace names its program by a path, so that is changed to another of the same length.
Test(release, its_trace_decodes)
{
    static const char recorded[] = "/opt/example/program", here[] = ".////////////program";
    _Static_assert(sizeof recorded == sizeof here, "the same length");
    copy_release();
    expect_ending(TRUZZ("decode", "seed.trace"), 1, recorded);

    struct contents trace = read_contents("seed.trace");
    memcpy(memmem(trace.bytes, trace.size, recorded, strlen(recorded)), here, sizeof here - 1);
    uint64_t checksum = XXH3_64bits(trace.bytes, trace.size - sizeof checksum);
    memcpy(trace.bytes + trace.size - sizeof checksum, &checksum, sizeof checksum);
    write_bytes("moved.trace", trace.bytes, trace.size);
    free(trace.bytes);

    struct result decoded = TRUZZ("decode", "moved.trace");
    cr_expect(file_holds("seed.edges", decoded.out.bytes), "%s", decoded.out.bytes);
    expect_success(decoded);
}
