// Targets that have threads, wait, write files or go into the background, as a user meets them.
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "../system/command.h"
#include "base/memory.h"

WORKSPACE_SUITE(threads);
WORKSPACE_SUITE(waits);
WORKSPACE_SUITE(slowdowns);

#define FUZZ(executions, ...)                                                                      \
    TRUZZ("-i", "seeds", "-o", "out", "-s", "1", "-E", executions, __VA_ARGS__)

#define CRASHES "out/default/crashes/id:*"

static void expect_steady_restoring(void)
{
    struct contents stats = read_contents("out/default/fuzzer_stats");
    cr_expect(strstr(stats.bytes, ": restore\n"), "%s", stats.bytes);
    cr_expect_geq(campaign_statistic("stability"), 100);
    cr_expect_eq(campaign_statistic("total_rejected"), 0, "%s", stats.bytes);
    free(stats.bytes);
}

static void expect_no_slowdown(struct result result)
{
    cr_expect(!strstr(result.err.bytes, "a fork") && !strstr(result.err.bytes, "each run repeats"),
              "%s", result.err.bytes);
    expect_success(result);
}

static char *only_file(const char *pattern)
{
    glob_t found = find_files(pattern);
    cr_assert_geq(found.gl_pathc, 1, "no %s", pattern);
    char *path = format_string("%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

// Each of these guests checks that nothing is left from an earlier run. One byte cannot ask for
// much.
Test(threads, all_that_is_emulated_is_restored_in_place)
{
    static const char *const guests[] = {
        GUEST("futexes"),       GUEST("thread_pool"), GUEST("spins"),    GUEST("pipes"),
        GUEST("polls"),         GUEST("clocks"),      GUEST("mappings"), GUEST("thread_signals"),
        GUEST("scratch_files"), GUEST("timers"),
    };
    write_text("seeds/seed", "abc");
    for (size_t i = 0; i < COUNT_OF(guests); i++) {
        expect_no_slowdown(FUZZ("12", "--heap-check", "off", "--", guests[i], "@@"));
        expect_steady_restoring();
        expect_success(RUN("/bin/rm", "-rf", "out"));
    }
}

Test(threads, go_is_restored_in_place)
{
    require_program(GUEST("goroutines"));
    write_text("seeds/seed", "abc");
    expect_no_slowdown(FUZZ("30", "--crash-exit", "1", "--", GUEST("goroutines"), "@@"));
    struct contents stats = read_contents("out/default/fuzzer_stats");
    cr_expect(strstr(stats.bytes, ": restore\n"), "%s", stats.bytes);
    cr_expect(campaign_statistic("stability") >= 100 && campaign_statistic("total_crashes") == 0);
    free(stats.bytes);
}

Test(threads, a_race_is_saved_with_its_schedule_and_replays)
{
    write_text("seeds/seed", "r");
    expect_ending(FUZZ("3000000", "--stop-on-crash", "--", GUEST("races"), "@@", "pointer"), 3,
                  "order of the threads");
    char *crash = only_file(CRASHES ",sig:11,sched:*");
    for (int i = 0; i < 3; i++)
        expect_ending(TRUZZ("run", "-i", crash, "--", GUEST("races"), "@@", "pointer"),
                      KILLED_BY(SIGSEGV), "");
    copy_file(crash, "renamed");
    expect_success(TRUZZ("run", "-i", "renamed", "--", GUEST("races"), "@@", "pointer"));

    struct result triage = TRUZZ("triage", "out");
    expect_status(&triage, 0);
    const char *line = strstr(triage.out.bytes, "reproduce");
    cr_assert(line && strstr(triage.out.bytes, "null dereference") &&
                  strstr(triage.out.bytes, "  schedule "),
              "%s", triage.out.bytes);
    char *command = format_string("%.*s", (int)strcspn(line + strlen("reproduce"), "\n"),
                                  line + strlen("reproduce"));
    expect_ending(RUN("/bin/sh", "-c", command), KILLED_BY(SIGSEGV), "");
    expect_ending(TRUZZ("tmin", "-i", crash, "-o", "small", "--", GUEST("races"), "@@", "pointer"),
                  0, "--schedule");
    expect_ending(FUZZ("10", "--stop-on-crash", "--", GUEST("races"), "@@", "pointer"), 3, "");
    result_close(&triage);
    free(command);
    free(crash);
}

Test(threads, a_deadlock_that_needs_a_schedule_is_saved_with_it)
{
    write_text("seeds/seed", "d");
    expect_success(FUZZ("20000", "--", GUEST("races"), "@@", "locks"));
    char *hang = only_file("out/default/hangs/id:*,deadlock,sched:*");
    expect_ending(TRUZZ("run", "-i", hang, "--", GUEST("races"), "@@", "locks"), 1, "deadlock");
    free(hang);
}

Test(threads, a_crash_in_the_usual_order_that_the_kernel_avoids_is_kept)
{
    write_text("seeds/fine", "a");
    write_text("seeds/early", "e");
    expect_ending(FUZZ("10", "--stop-on-crash", "--", GUEST("races"), "@@", "start"), 3, "");
    char *crash = only_file(CRASHES ",sig:06,*");
    expect_ending(TRUZZ("run", "-i", crash, "--", GUEST("races"), "@@", "start"),
                  KILLED_BY(SIGABRT), "");
    free(crash);
}

Test(waits, no_way_of_waiting_hides_a_crash_or_makes_a_hang)
{
    static const char *const ways[] = {"sleep",    "pause",  "event-loop",
                                       "past-end", "daemon", "late-daemon"};
    write_text("seeds/a", "a\n");
    write_text("seeds/x", "X\n");
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        expect_ending(FUZZ("10", "--stop-on-crash", "--", GUEST("waits"), ways[i]), 3, "");
        cr_expect(count_files(CRASHES) >= 1 && campaign_statistic("total_tmouts") == 0, "%s",
                  ways[i]);
        cr_expect_eq(campaign_statistic("distinct_bugs"), 1, "%s", ways[i]);
        expect_success(RUN("/bin/rm", "-rf", "out"));
    }
}

Test(waits, a_daemon_costs_no_fork)
{
    write_text("seeds/seed", "a");
    expect_no_slowdown(FUZZ("12", "--", GUEST("waits"), "daemon"));
    expect_steady_restoring();
}

Test(waits, many_sleeps_are_not_taken_for_the_end)
{
    write_text("input", "X");
    expect_ending(TRUZZ("run", "-i", "input", "--", GUEST("waits"), "naps"), KILLED_BY(SIGABRT),
                  "");
}

Test(waits, run_says_why_it_ends)
{
    write_text("idle", "a");
    write_text("deadlock", "D");
    expect_ending(TRUZZ("run", "-i", "idle", "--", GUEST("waits"), "pause"), 0, "can only wait");
    expect_ending(TRUZZ("run", "-i", "deadlock", "--", GUEST("waits"), "pause"), 1, "deadlock");
}

Test(waits, a_deadlock_and_a_loop_that_only_some_inputs_reach_are_hangs)
{
    write_text("seeds/fine", "a");
    write_text("seeds/deadlock", "D");
    write_text("seeds/endless", "H");
    expect_ending(FUZZ("3", "-t", "200", "--", GUEST("waits"), "none"), 0, "in a deadlock");
    cr_expect_eq(count_files("out/default/hangs/id:*,deadlock,*orig:deadlock"), 1);
    cr_expect_eq(count_files("out/default/hangs/id:??????,time:*orig:endless"), 1);
}

Test(slowdowns, a_log_does_not_make_the_snapshot_early)
{
    static const char *const logs[] = {"new.log", "old.log", "/no/such.log"};
    write_text("seeds/seed", "abc");
    write_text("old.log", "earlier\n");
    for (size_t i = 0; i < COUNT_OF(logs); i++) {
        expect_no_slowdown(FUZZ("200", "--", GUEST("slows_down"), "@@", "log", logs[i]));
        cr_expect_eq(campaign_statistic("total_crashes"), 0);
        expect_success(RUN("/bin/rm", "-rf", "out"));
    }
    cr_expect(file_holds("old.log", "earlier\n"));
}

Test(slowdowns, an_early_snapshot_is_explained)
{
    write_text("seeds/seed", "abc");
    expect_ending(FUZZ("200", "--", GUEST("slows_down"), "@@", "link"), 0,
                  "has to come before symlink(\"there\") at slows_down+0x");
}

Test(slowdowns, a_fork_is_explained)
{
    write_text("seeds/seed", "abc");
    expect_ending(FUZZ("20", "--", GUEST("slows_down"), "@@", "watch"), 0,
                  "ms or more each: restoring cannot undo inotify_init at slows_down+0x");
}
