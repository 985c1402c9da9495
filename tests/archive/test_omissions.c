// What was not examined, or not written, is an error.
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "support.h"

REPLAY_SUITE(omissions);

// Root reads everything, and another user may not reach the build.
#define AS_USER(...)                                                                               \
    command_run(&(struct command){.words = {"./truzz-pt", __VA_ARGS__}, .unprivileged = true})

static void start_campaign(void)
{
    copy_file(TRUZZ_PT, "truzz-pt");
    copy_file(MOODY, "moody");
    expect_success(RUN(CAMPAIGN, "--", "./moody", "@@"));
    plant("default", "a");
    expect_success(RUN("/bin/chmod", "-R", "a+rX", "."));
}

static void expect_refusal(struct result result, const char *path)
{
    expect_no_mention(&result, "0 distinct bugs");
    expect_message(&result, path);
    expect_ending(result, 1, "Permission denied; run this as its owner");
}

Test(omissions, whatever_cannot_be_read_is_named)
{
    start_campaign();
    static const struct {
        const char *path;
        mode_t mode;
        bool for_triage, for_status;
    } cases[] = {
        {"out", 0444, true, true},
        {"out/default", 0, true, true},
        {"out/default", 0111, true, true},
        {"out/default/crashes", 0, true, true},
        {"out/default/crashes", 0444, true, true},
        {"out/default/crashes/id:a", 0, true, false},
        {"out/default/cmdline", 0, true, true},
        {"out/default/fuzzer_setup", 0, true, true},
        {"out/default/fuzzer_stats", 0, false, true},
        {"out/default/queue", 0, false, true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert_eq(chmod(cases[i].path, cases[i].mode), 0);
        if (cases[i].for_triage)
            expect_refusal(AS_USER("triage", "out", "--no-minimise"), cases[i].path);
        if (cases[i].for_status)
            expect_refusal(AS_USER("status", "out"), cases[i].path);
        if (!cases[i].for_triage || !cases[i].for_status)
            expect_refusal(AS_USER("report", "out"), cases[i].path);
        cr_assert_eq(chmod(cases[i].path, 0755), 0);
    }
}

Test(omissions, the_rest_is_still_given)
{
    start_campaign();
    plant("hidden", "a");
    cr_assert_eq(chmod("out/hidden", 0), 0);
    expect_result(AS_USER("triage", "out", "--no-minimise"), 1,
                  "1 distinct bug in 1 input; 1 file");
    expect_result(AS_USER("triage", "out", "--json", "--no-minimise"), 1,
                  "\"input\": \"out/hidden\"");
    expect_result(AS_USER("triage", "out", "--sarif", "--no-minimise"), 1,
                  "\"executionSuccessful\": false");
    expect_result(AS_USER("status", "out", "--json"), 1, "\"input\": \"out/hidden\"");
    expect_result(AS_USER("status", "out", "--prometheus"), 1, "truzz_not_examined 1");
    expect_result(AS_USER("report", "out"), 1, "This report is incomplete");
    expect_result(AS_USER("compare", "-i", "out", "--json", "--timing", "0", "--", "./moody"), 1,
                  "\"input\": \"out/hidden\"");
    expect_refusal(AS_USER("cmin", "-i", "out", "-o", "few", "--", "./moody"), "out/hidden");
    cr_expect_eq(count_files("few/*"), 1);
    cr_assert_eq(chmod("out/hidden", 0755), 0);
}

Test(omissions, an_oversized_input_or_a_dead_link_is_no_harmless_one)
{
    write_text("in/large", "a");
    cr_assert(truncate("in/large", (64 << 20) + 1) == 0 && symlink("gone", "in/link") == 0);
    struct result result = TRUZZ("triage", "in", "--", MOODY);
    expect_output(&result, "in/large: it is larger than the limit");
    expect_output(&result, "in/link: ");
    expect_no_mention(&result, "No bug showed");
    expect_result(result, 1, "Bugs unknown");
}

Test(omissions, crashes_that_do_not_come_again_are_no_clean_result)
{
    expect_success(RUN(CAMPAIGN, "--", MOODY));
    expect_result(TRUZZ("triage", "out"), 0, "0 distinct bugs in 0 inputs");
    plant("default", "m");
    expect_result(TRUZZ("triage", "out"), 1, "Bugs unknown");
    expect_result(TRUZZ("triage", "out/default/crashes", "--json"), 1, "\"complete\": false");
    expect_result(TRUZZ("report", "out"), 1, "its bugs are unknown");
    expect_result(TRUZZ("triage", "out", "--", MOODY), 0, "comes again with this target");
    expect_result(TRUZZ("triage", "out", "--json", "--", MOODY), 0, "\"complete\": true");
    expect_result(TRUZZ("triage", "out/default/queue"), 0, "0 distinct bugs in 1 input");
}

Test(omissions, a_run_that_is_lost_leaves_the_report_incomplete)
{
    expect_success(RUN(CAMPAIGN, "--", MOODY));
    expect_result(TRUZZ("report", "out", "--trace", "pt-soft", "--soft-overflows", "1"), 1,
                  "This report is incomplete");
}

Test(omissions, a_later_record_is_not_guessed_at)
{
    expect_success(RUN(CAMPAIGN, "--", MOODY));
    write_text("out/default/environment", "truzz-pt environment 2\n");
    expect_ending(TRUZZ("triage", "out"), 1, "a later truzz-pt");
}

Test(omissions, a_full_stdout_is_named_as_such)
{
    copy_file(TRUZZ_PT, "truzz-pt");
    copy_file(MOODY, "moody");
    expect_success(RUN(CAMPAIGN, "--", "./moody"));
    static const char *const commands[] = {"triage out --sarif", "report out", "status out",
                                           "edges -i seed -- ./moody", "--help"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        char *line = format_string("./truzz-pt %s > /dev/full", commands[i]);
        expect_ending(RUN("/bin/sh", "-c", line), 1, "cannot write the results: No space left");
        free(line);
    }
}

Test(omissions, cmin_leaves_nothing_on_a_full_disk)
{
    static const char script[] = "mount -t tmpfs -o size=4k none disk || exit; touch mounted\n"
                                 "\"$@\"; echo \"status $?, left:\" $(ls disk)";
    require_program("/usr/bin/unshare");
    write_text("in/one", "m");
    write_text("in/two", "l");
    write_text("disk/.keep", "");
    struct result result = RUN("/usr/bin/unshare", "-Urm", "/bin/sh", "-c", script, "sh", TRUZZ_PT,
                               "cmin", "-i", "in", "-o", "disk/few", "--", MOODY);
    if (access("mounted", F_OK) != 0)
        cr_skip_test("a tmpfs cannot be mounted here: %s", result.err.bytes);
    expect_message(&result, "No space left on device");
    expect_result(result, 0, "status 1, left:\n");
}
