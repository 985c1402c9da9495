// --changed, stalls and validation, from the campaign to its status and its report.
#include <jansson.h>
#include <stdint.h>
#include <string.h>

#include "system/command.h"

#define CHUNKS GUEST("chunks")
#define SEED   "CHNK0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

WORKSPACE_SUITE(changes);

// Closes the result.
static json_t *json_of(struct result result)
{
    expect_status(&result, 0);
    json_t *root = json_loads(result.out.bytes, 0, NULL);
    cr_assert(root, "%s", result.out.bytes);
    result_close(&result);
    return root;
}

static void expect_output(struct result result, const char *words)
{
    cr_expect(strstr(result.out.bytes, words), "no %s in %s", words, result.out.bytes);
    expect_success(result);
}

// Until the patch was reached; or more than any campaign here has.
static json_int_t executions_to_patch(const char *folder)
{
    json_t *report = json_of(TRUZZ("report", folder, "--json", "--changed", OLDER)), *execs = NULL;
    const char *module, *string;
    int version;
    cr_assert_eq(json_unpack(report, "{s:i, s:{s:[{s:s, s:[s], s:o}!]}}", "version", &version,
                             "changes", "by_function", "module", &module, "strings", &string,
                             "execs", &execs),
                 0);
    cr_expect(version == 1 && strcmp(module, "libchunks.so") == 0 && strstr(string, "too great"));
    json_int_t count = json_is_null(execs) ? INT32_MAX : json_integer_value(execs);
    json_decref(report);
    return count;
}

Test(changes, an_older_library_steers_the_default_host_to_the_patch)
{
    write_text("seed", SEED);
    expect_success(TRUZZ("-i", "seed", "-o", "plain", "-s", "1", "-E", "20000", "--", CHUNKS));
    struct result aimed = TRUZZ("-i", "seed", "-o", "out", "-s", "1", "-E", "20000", "--changed",
                                OLDER, "--", CHUNKS);
    expect_message(&aimed, "changed in libchunks.so: ");
    expect_ending(aimed, 0, "reached, in 1 of 1 function");
    cr_expect_lt(executions_to_patch("out"), executions_to_patch("plain"));
    cr_expect_eq(campaign_statistic("changed_blocks_hit"), campaign_statistic("changed_blocks"));

    expect_output(TRUZZ("status", "out"), "reached, in 1 of 1 function\n");
    expect_output(TRUZZ("status", "out", "--json"), "\"changed_funcs_hit\": 1,");
    expect_output(TRUZZ("report", "out", "--text"), "reached, in 1 of 1 function\n");
    expect_output(TRUZZ("report", "out"), "<q>&lt;img src=patch&gt; the length");
    expect_output(TRUZZ("report", "plain", "--json"), "\"changes\": null");
}

Test(changes, the_stored_list_serves_as_one_and_is_tied_to_its_build)
{
    write_text("seed", SEED);
    expect_success(TRUZZ("-i", "seed", "-o", "out", "-E", "1", "--changed", OLDER, "--", CHUNKS));
    expect_output(TRUZZ("status", "out"), "reached, in 0 of 1 function\n");
    expect_output(TRUZZ("report", "out", "--text"), "inputs turn off at libchunks.so+0x");
    expect_ending(TRUZZ("-i", "seed", "-o", "listed", "-E", "1", "--changed", "out/default/changes",
                        "--", CHUNKS),
                  0, "reached, in 0 of 1 function");
    expect_ending(TRUZZ("report", "out", "--", GUEST("report_subject")), 0, "another build");

    expect_success(TRUZZ("-i", "-", "-o", "out", "-E", "1", "--", CHUNKS));
    cr_expect_eq(count_files("out/default/changes"), 0);
}

Test(changes, the_way_to_a_library_starts_in_the_program_that_calls_it)
{
    write_text("out/default/queue/id:000000,orig:a", "no header");
    expect_output(TRUZZ("report", "out", "--text", "--changed", OLDER, "--", CHUNKS),
                  "inputs turn off at chunks+0x");
}

Test(changes, the_finds_of_an_afl_build_are_traced_for_their_addresses)
{
    require_program(GUEST("afl_plain"));
    write_text("seed", "a");
    write_text("list", "0x0-0xffffff\n");
    expect_success(
        TRUZZ("-i", "seed", "-o", "out", "-E", "1", "--changed", "list", "--", GUEST("afl_plain")));
    cr_expect_gt(campaign_statistic("changed_blocks_hit"), 0);
}

Test(changes, a_build_that_is_of_no_use_is_refused)
{
    write_text("torn", "\177ELF");
    expect_ending(TRUZZ("--changed", CHUNKS, "--", CHUNKS), 1, "has the same code as chunks");
    expect_ending(TRUZZ("--changed", OLDER, "--", READELF), 1, "cannot tell which");
    expect_ending(TRUZZ("--changed", OLDER, "--module", "chunks", "--", CHUNKS), 1, "not traced");
    expect_ending(TRUZZ("--changed", "torn", "--", CHUNKS), 1, "torn");
    expect_ending(TRUZZ("--changed", OLDER, "--host", "afl", "--", CHUNKS), 2, "--host auto");
    expect_ending(TRUZZ("report", "out", "--json", "--text"), 2, "choose one");
    cr_expect_eq(count_files("truzz-out"), 0);
}

Test(changes, a_stall_is_told_with_its_branch_until_the_campaign_goes_on)
{
    struct result result = TRUZZ("-o", "out", "-s", "1", "-E", "250000", "--", GUEST("hashed"));
    expect_message(&result, "stalled: no new edge");
    expect_message(&result, "\"the header is right\"");
    expect_ending(result, 0, "only built-in samples");
    expect_output(TRUZZ("status", "out"), "so add a seed");
    expect_output(TRUZZ("status", "out", "--prometheus"), "truzz_stalled{fuzzer=\"default\"} 1");
    expect_output(TRUZZ("report", "out"), "The campaign has stalled:<br>the branch at hashed+0x");

    expect_success(TRUZZ("-i", "-", "-o", "out", "-E", "100", "--", GUEST("hashed")));
    expect_output(TRUZZ("report", "out", "--json"), "\"stall\": null");
    cr_expect_eq(campaign_statistic("stalled"), 0);
}

Test(changes, the_compilers_own_branches_are_not_blamed)
{
    write_text("out/default/queue/id:000000,orig:a", "a");
    write_text("out/default/queue/id:000001,orig:b", "b");
    expect_output(TRUZZ("report", "out", "--json", "--", GUEST("covered")),
                  "\"one_way_branches\": []");
    expect_output(TRUZZ("report", "out", "--json", "--", GUEST("covered_stripped")),
                  "\"one_way_branches\": []");
}

Test(changes, validation_goes_by_paths_where_the_status_is_always_0)
{
    write_text("out/default/queue/id:000000,orig:a", "not the header");
    write_text("out/default/queue/id:000001,src:000000", "n");
    expect_output(TRUZZ("report", "out", "--", GUEST("hashed")), "<b>0.0%</b>");
    write_text("out/default/queue/id:000002,src:000000", "open sesame, and then a body");
    expect_output(TRUZZ("report", "out", "--text", "--", GUEST("hashed")), "validation   33.3%");
    expect_output(TRUZZ("report", "out", "--text", "--", "/usr/bin/strings"), "takes junk too");
}
