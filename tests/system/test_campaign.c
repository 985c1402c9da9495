// Whole campaigns, judged by what they leave in the output directory.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "command.h"

WORKSPACE_SUITE(campaign);

#define FUZZ(executions, ...)                                                                      \
    TRUZZ("-i", "seeds", "-o", "out", "-s", "1", "-E", executions, __VA_ARGS__)

Test(campaign, finds_a_crash_behind_byte_checks)
{
    write_text("seeds/seed", "nothing here");
    expect_success(FUZZ("400000", "--", GUEST("planted_crash"), "@@"));

    glob_t crashes = find_files("out/default/crashes/id:*,sig:11,*");
    cr_assert_gt(crashes.gl_pathc, 0);
    cr_expect_eq((size_t)campaign_statistic("saved_crashes"), crashes.gl_pathc);
    for (size_t i = 0; i < crashes.gl_pathc; i++) {
        struct result native = RUN(GUEST("planted_crash"), crashes.gl_pathv[i]);
        expect_status(&native, KILLED_BY(SIGSEGV));
        result_close(&native);
    }
    globfree(&crashes);
}

Test(campaign, saves_hangs_apart_from_crashes)
{
    write_text("seeds/seed", "Idle"); // one bit away from the hang
    expect_success(FUZZ("5000", "-t", "50", "--", GUEST("planted_hang")));

    glob_t hangs = find_files("out/default/hangs/id:*");
    cr_assert_gt(hangs.gl_pathc, 0);
    for (size_t i = 0; i < hangs.gl_pathc; i++) {
        struct contents hang = read_contents(hangs.gl_pathv[i]);
        cr_expect_eq(hang.bytes[0], 'H', "%s does not hang", hangs.gl_pathv[i]);
        free(hang.bytes);
    }
    cr_expect_eq(count_files("out/default/crashes/id:*"), 0);
    globfree(&hangs);
}

Test(campaign, a_fault_that_the_target_survives_is_no_crash)
{
    write_text("seeds/seed", "abc");
    expect_success(FUZZ("1000", "--", GUEST("fault_jump"), "@@"));
    cr_expect_geq(campaign_statistic("execs_done"), 1000);
    cr_expect_eq(count_files("out/default/crashes*/id:*"), 0);
}

Test(campaign, the_same_random_seed_gives_the_same_queue)
{
    write_text("seeds/seed", "abcxyz");
    expect_success(FUZZ("10000", "--", GUEST("switch_table"), "@@"));
    cr_assert_eq(rename("out", "earlier"), 0);
    expect_success(FUZZ("10000", "--", GUEST("switch_table"), "@@"));

    glob_t first = find_files("earlier/default/queue/id:*");
    glob_t second = find_files("out/default/queue/id:*");
    cr_assert_gt(first.gl_pathc, 5);
    cr_assert_eq(first.gl_pathc, second.gl_pathc);
    for (size_t i = 0; i < first.gl_pathc; i++) {
        struct contents a = read_contents(first.gl_pathv[i]), b = read_contents(second.gl_pathv[i]);
        cr_expect(same_contents(a, b), "%s differs", second.gl_pathv[i]);
        free(a.bytes);
        free(b.bytes);
    }
    globfree(&first);
    globfree(&second);
}

Test(campaign, writes_the_output_directory_of_afl)
{
    write_text("seeds/nested/first.txt", "abc");
    expect_success(FUZZ("1000", "--", GUEST("basic_pie"), "@@"));

    cr_expect(file_holds("out/default/cmdline", GUEST("basic_pie") "\n@@\n"));
    cr_expect_eq(count_files("out/default/queue/id:000000,*orig:first.txt*"), 1);
    cr_expect_eq(count_files("out/default/queue/*"), (size_t)campaign_statistic("corpus_count"));
    struct contents plot = read_contents("out/default/plot_data");
    cr_expect(strstr(plot.bytes, "# relative_time, ") == plot.bytes);
    free(plot.bytes);
}

Test(campaign, names_and_skips_bad_seeds)
{
    enum {
        OVERSIZE = 65 << 20
    };
    write_text("seeds/good", "fine");
    write_text("seeds/bad-empty", "");
    write_text("seeds/bad-crashing", "null");
    write_text("seeds/bad-spinning", "spin");
    write_text("seeds/bad-deadlocked", "deadlock");
    write_text("seeds/bad-oversized", "");
    cr_assert_eq(truncate("seeds/bad-oversized", OVERSIZE), 0);
    cr_assert_eq(symlink("nowhere", "seeds/bad-unreadable"), 0);

    struct result result = FUZZ("500", "-t", "200", "--", GUEST("endings"), "@@");
    expect_status(&result, 0);
    static const char *const names[] = {"bad-empty",      "bad-crashing",  "bad-spinning",
                                        "bad-deadlocked", "bad-oversized", "bad-unreadable"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        expect_message(&result, names[i]);
    cr_expect_eq(count_files("out/default/queue/*orig:good"), 1);
    cr_expect_eq(count_files("out/default/queue/*orig:bad*"), 0);
    result_close(&result);
}

Test(campaign, never_overwrites_an_earlier_one)
{
    write_text("seeds/seed", "abc");
    expect_success(FUZZ("500", "--", GUEST("basic_pie"), "@@"));
    expect_success(RUN("/bin/cp", "-a", "out", "backup"));

    struct result refused = FUZZ("500", "--", GUEST("switch_table"), "@@");
    expect_status(&refused, 1);
    result_close(&refused);
    expect_success(RUN("/usr/bin/diff", "-r", "backup", "out"));

    expect_success(TRUZZ("-i", "-", "-o", "out", "-E", "500", "--", GUEST("switch_table"), "@@"));
    glob_t earlier = find_files("backup/default/queue/*");
    cr_assert_gt(earlier.gl_pathc, 0);
    for (size_t i = 0; i < earlier.gl_pathc; i++) {
        char *kept = format_string("out%s", earlier.gl_pathv[i] + strlen("backup"));
        expect_success(RUN("/usr/bin/cmp", earlier.gl_pathv[i], kept));
        free(kept);
    }
    globfree(&earlier);
}

Test(campaign, stops_cleanly_at_an_interrupt)
{
    write_text("seeds/seed", "abc");
    struct job job = job_start(&(struct command){
        .words = {TRUZZ_PT, "-i", "seeds", "-o", "out", "--", GUEST("switch_table"), "@@"}});
    AWAIT(count_files("out/default/queue/id:*") > 1);
    kill(job.pid, SIGINT);

    struct result result = job_finish(&job);
    expect_status(&result, 0);
    cr_expect(strstr(result.out.bytes, "executions") || strstr(result.err.bytes, "executions"),
              "no summary in:\n%s%s", result.out.bytes, result.err.bytes);
    cr_expect_eq(count_files("out/default/queue/id:*"), (size_t)campaign_statistic("corpus_count"));
    result_close(&result);
}

// Each load of the plugin sleeps for 0.1 s, so loading it for every input would stop the campaign
// by time, at a tenth of its executions.
Test(campaign, loads_a_plugin_once)
{
    write_text("seeds/seed", "abc");
    expect_success(FUZZ("3000", "-V", "30", "--", GUEST("uses_slow_plugin"), "@@"));
    cr_expect_geq(campaign_statistic("execs_done"), 3000);
    cr_expect_gt(campaign_statistic("corpus_found"), 0);
}

static void expect_reset(const char *guest, const char *notice)
{
    write_text("seeds/seed", "abc");
    struct result result = FUZZ("50", "--trace", "translate", "--", guest, "@@");
    expect_status(&result, 0);
    cr_expect(strstr(result.err.bytes, notice), "no '%s' in:\n%s", notice, result.err.bytes);
    result_close(&result);
}

Test(campaign, restores_when_that_agrees_with_forking)
{
    expect_reset(GUEST("switch_table"), "reset by --reset restore");
}

Test(campaign, forks_when_restoring_disagrees)
{
    expect_reset(GUEST("notices_restore"),
                 "disagree on the seeds, so falling back to --reset fork");
}

Test(campaign, forks_when_no_run_can_be_undone)
{
    expect_reset(GUEST("forks"), "cannot undo");
}
