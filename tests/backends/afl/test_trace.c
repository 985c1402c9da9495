// --trace afl, on builds from the real afl-cc and on our own server for the newer protocol.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "system/command.h"

WORKSPACE_SUITE(afl);

#define OWN_SERVER GUEST("afl_own_server")
#define OWN_LOOP   GUEST("afl_own_loop")
#define FUZZ(executions, ...)                                                                      \
    TRUZZ("-i", "seeds", "-o", "out", "--host", "afl", "-s", "1", "-E", executions, __VA_ARGS__)

// These close the result.

// `slots` is spelled as by afl-showmap -r.
static void expect_slots(struct result result, int status, const char *slots)
{
    expect_status(&result, status);
    char listing[4096] = "", *end = listing;
    for (char *line = result.out.bytes; *line; line++) {
        cr_assert_eq(strncmp(line, "afl-map+0x", 10), 0, "%s", line);
        unsigned long slot = strtoul(line + 10, &line, 16);
        unsigned long hits = strtoul(strchr(line + 1, ' '), &line, 10);
        end += sprintf(end, "%06lu:%lu\n", slot, hits);
    }
    cr_expect_str_eq(listing, slots);
    result_close(&result);
}

// The newer protocol.

Test(afl, each_run_gets_its_own_input_and_a_clear_map)
{
    write_text("in/a", "long input");
    write_text("in/b", "abc");
    write_text("in/c", "");
    const char *slots = "000001:3\n000002:13\n000005:3\n000099:3\n";
    expect_slots(TRUZZ("edges", "-i", "in", "--", OWN_SERVER), 0, slots);
    expect_slots(TRUZZ("edges", "-i", "in", "--", OWN_SERVER, "@@"), 0, slots);
    expect_slots(TRUZZ("edges", "-i", "in", "-f", "fixed", "--", OWN_SERVER, "fixed"), 0, slots);
    expect_slots(TRUZZ("edges", "-i", "in", "--trace", "afl", "--", OWN_LOOP), 0, slots);
}

Test(afl, the_map_grows_to_the_size_that_the_server_states)
{
    write_text("in", "a");
    setenv("SLOTS", "9000001", true);
    expect_slots(TRUZZ("edges", "-i", "in", "--", OWN_SERVER), 0,
                 "000001:1\n000002:1\n000005:1\n9000000:1\n");
}

Test(afl, runs_go_on_after_a_crash_and_a_hang)
{
    write_text("in/1", "C");
    write_text("in/2", "wait");
    write_text("in/3", "a");
    const char *const programs[] = {OWN_SERVER, OWN_LOOP};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        struct result result = TRUZZ("edges", "-i", "in", "-t", "500", "--", programs[i]);
        expect_message(&result, "in/1 crashes the target with signal 11");
        expect_message(&result, "in/2 hangs");
        expect_slots(result, 0, "000001:3\n000002:6\n000003:1\n000004:1\n000005:3\n000099:3\n");
    }
}

Test(afl, a_dead_server_costs_one_run)
{
    write_text("in/1", "K");
    write_text("in/2", "abc");
    setenv("KILLS_SERVER", "1", true);
    struct result result = TRUZZ("edges", "-i", "in", "--", OWN_SERVER);
    expect_message(&result, "no edges for in/1: the fork server died");
    expect_slots(result, 1, "000001:1\n000002:3\n000005:1\n000099:1\n");
}

Test(afl, the_target_is_confined_and_its_litter_swept)
{
    write_text("in/1", "a");
    write_text("in/2", "a");
    char *here = getcwd(NULL, 0), *outside = format_string("%s/outside", here);
    setenv("OUTSIDE", outside, true);
    struct result result = TRUZZ("edges", "-i", "in", "--", OWN_SERVER);
    expect_slots(result, 0, "000001:2\n000002:2\n000005:2\n000006:2\n000099:2\n");
    cr_expect_eq(count_files("outside"), 0);
    expect_success(TRUZZ("edges", "-i", "in", "--no-sandbox", "--", OWN_SERVER));
    cr_expect_eq(count_files("outside"), 1);
    free(outside);
    free(here);
}

Test(afl, a_campaign_keeps_a_persistent_child_unless_told_to_fork)
{
    write_text("seeds/seed", "abcd");
    expect_ending(FUZZ("200", "--", OWN_LOOP), 0, "many inputs in one process");
    cr_expect_eq(campaign_statistic("var_byte_count"), 1); // the count of inputs in slot 5
    cr_assert_eq(rename("out", "earlier"), 0);
    expect_ending(FUZZ("200", "--reset", "fork", "--", OWN_LOOP), 0, "forked for each input");
    cr_expect_eq(campaign_statistic("var_byte_count"), 0);
}

Test(afl, the_built_in_dictionary_is_used)
{
    write_text("seeds/seed", "nothing here");
    expect_ending(FUZZ("1500", "-D", "--", OWN_LOOP), 0, "built into the target: 2");
    cr_expect_gt(count_files("out/default/crashes/id:*,sig:06,*"), 0);
    cr_assert_eq(rename("out", "earlier"), 0);
    setenv("AFL_NO_AUTODICT", "1", true);
    expect_success(FUZZ("1500", "-D", "--", OWN_LOOP));
    cr_expect_eq(count_files("out/default/crashes/id:*,sig:06,*"), 0);
}

// Lines of /proc/sysvipc/shm whose fifth field, the creator, is this process.
static size_t count_segments(pid_t creator)
{
    FILE *list = fopen("/proc/sysvipc/shm", "r");
    cr_assert_not_null(list);
    size_t count = 0;
    for (char line[512], word[32]; fgets(line, sizeof line, list);)
        count +=
            sscanf(line, "%*s %*s %*s %*s %31s", word) == 1 && strtol(word, NULL, 10) == creator;
    fclose(list);
    return count;
}

// The server and its child have both segments attached, so these go only when those have.
Test(afl, nothing_outlives_a_killed_fuzzer)
{
    write_text("in", "wait");
    struct job job =
        job_start(&(struct command){.words = {TRUZZ_PT, "run", "--trace", "afl", "-i", "in", "-f",
                                              "fixed", "--", OWN_SERVER, "fixed"}});
    AWAIT(count_files("fixed") && file_holds("fixed", "wait"));
    cr_expect_eq(count_segments(job.pid), 2);
    kill(job.pid, SIGKILL);
    struct result result = job_finish(&job);
    result_close(&result);
    AWAIT(count_segments(job.pid) == 0 && count_files("fixed") == 0);
}

// Choosing the back end.

Test(afl, auto_takes_it_unless_the_options_need_another)
{
    write_text("in", "a");
    expect_ending(TRUZZ("edges", "-i", "in", "--", OWN_SERVER), 0, "--trace auto took afl");
    struct result result = TRUZZ("edges", "-i", "in", "--module", "afl_*", "--", OWN_SERVER);
    cr_expect_eq(strncmp(result.out.bytes, "afl_own_server+0x", 17), 0, "%s", result.out.bytes);
    expect_success(result);
    expect_ending(TRUZZ("record", "-i", "in", "-o", "trace", "--", OWN_SERVER), 0, "packets");
}

Test(afl, auto_falls_back_for_a_program_that_only_mentions_afl)
{
    write_text("in", "a");
    expect_ending(TRUZZ("edges", "-i", "in", "--", TRUZZ_PT, "--version"), 0, "passes over afl");
}

Test(afl, what_it_cannot_do_is_refused_with_a_remedy)
{
    write_text("in", "a");
    expect_ending(TRUZZ("--trace", "afl", "--", GUEST("afl_stock")), 1, "CC=afl-clang-fast");
    cr_expect_eq(count_files("truzz-out*"), 0);
    expect_ending(TRUZZ("--trace", "afl", "--reset", "restore", "--", OWN_SERVER), 2, "translate");
    expect_ending(TRUZZ("record", "--trace", "afl", "-i", "in", "-o", "t", "--", OWN_SERVER), 2,
                  "no packets");
    setenv("AFL_SKIP_BIN_CHECK", "1", true);
    expect_ending(TRUZZ("--trace", "afl", "--", GUEST("afl_stock")), 1, "before it started a fork");
    setenv("AFL_FORKSRV_INIT_TMOUT", "50", true);
    expect_ending(TRUZZ("--trace", "afl", "--", "sleep", "100"), 1, "no fork server in 50 ms");
    setenv("AFL_FORKSRV_INIT_TMOUT", "soon", true);
    expect_ending(TRUZZ("--trace", "afl", "--", OWN_SERVER), 1, "whole number");
}

Test(afl, run_passes_output_and_endings_through)
{
    write_text("abc", "abc");
    write_text("crash", "C");
    write_text("exit", "X");
    const char *const programs[] = {OWN_SERVER, OWN_LOOP};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        struct result result = TRUZZ("run", "-i", "abc", "--", programs[i], "@@");
        cr_expect_str_eq(result.out.bytes, "3 bytes\n");
        cr_expect_str_eq(result.err.bytes, "");
        expect_success(result);
        expect_ending(TRUZZ("run", "-i", "crash", "--", programs[i]), KILLED_BY(SIGSEGV), "");
        expect_ending(TRUZZ("run", "-i", "exit", "--", programs[i]), 7, "");
    }
}

Test(afl, an_exit_status_can_count_as_a_crash)
{
    write_text("exit", "X");
    setenv("AFL_CRASH_EXITCODE", "7", true);
    expect_ending(TRUZZ("edges", "-i", "exit", "--", OWN_SERVER), 0, "exit crashes the target");
}

// The real afl-cc.

Test(afl, edges_are_those_of_afl_showmap)
{
    const char *const programs[] = {GUEST("afl_plain"), GUEST("afl_classic")};
    write_text("in", "Open up, please");
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        require_program(programs[i]);
        struct result peer =
            RUN("/usr/bin/afl-showmap", "-q", "-r", "-o", "-", "--", programs[i], "in");
        cr_assert_gt(peer.out.size, 0, "%s", peer.err.bytes);
        expect_slots(TRUZZ("edges", "-i", "in", "--", programs[i], "@@"), 0, peer.out.bytes);
        result_close(&peer);
    }
}

static void expect_planted_crash(const char *program, const char *words)
{
    require_program(program);
    write_text("seeds/seed", "B"); // one bit away
    expect_ending(FUZZ("300", "-D", "--", program), 0, words);
    cr_expect_gt(count_files("out/default/crashes/id:*,sig:11,*"), 0);
}

Test(afl, fuzzes_a_persistent_build)
{
    expect_planted_crash(GUEST("afl_persistent"), "after its own start-up, and reads from shared");
}

Test(afl, a_large_input_goes_through_a_file_but_not_through_shared_memory)
{
    require_program(GUEST("afl_persistent"));
    write_text("large", "abc");
    cr_assert_eq(truncate("large", 2 << 20), 0);
    expect_success(TRUZZ("edges", "-i", "large", "--", GUEST("afl_plain"), "@@"));
    expect_ending(TRUZZ("edges", "-i", "large", "--", GUEST("afl_persistent")), 1,
                  "where AFL++ allows 1 MiB");
}

Test(afl, refuses_a_target_that_never_reads)
{
    require_program(GUEST("afl_plain"));
    write_text("seeds/seed", "abc");
    write_text("other", "abc");
    expect_ending(FUZZ("100", "--", GUEST("afl_plain"), "other", "@@"), 1, "never read its input");
}

Test(afl, fuzzes_a_libfuzzer_harness)
{
    expect_planted_crash(GUEST("afl_harness"), "calling LLVMFuzzerTestOneInput");
    expect_ending(FUZZ("100", "--trace", "afl", "--", GUEST("afl_harness")), 0,
                  "many inputs in one process");
}

// The heap checker's runs have no fork server.
Test(afl, gives_a_file_to_a_driver_that_would_stop_itself)
{
    require_program(GUEST("afl_stopping_driver"));
    write_text("seeds/seed", "O");
    expect_ending(FUZZ("300", "--", GUEST("afl_stopping_driver")), 0, "many inputs in one process");
    cr_expect_gt(count_files("out/default/crashes/id:*,heap:overflow,*orig:seed"), 0);
    cr_expect_eq(count_files("out/default/hangs/id:*"), 0);

    // From a shell it would ignore its stdin, so the command must be ours.
    write_text("crash", "C");
    struct result triage = TRUZZ("triage", "crash", "--", GUEST("afl_stopping_driver"));
    cr_expect_not_null(strstr(triage.out.bytes, "backtrace"), "%s", triage.out.bytes);
    char *command = strstr(triage.out.bytes, "reproduce ");
    cr_assert_not_null(command, "%s", triage.out.bytes);
    command[strcspn(command, "\n")] = '\0';
    expect_ending(RUN("/bin/sh", "-c", command + strlen("reproduce ")), KILLED_BY(SIGSEGV), "");
    expect_success(triage);
}

Test(afl, takes_the_dictionary_of_an_lto_build)
{
    expect_planted_crash(GUEST("afl_lto"), "tokens that afl-cc built into the target");
}

Test(afl, a_sanitizer_finding_is_a_crash)
{
    require_program(GUEST("afl_asan"));
    write_text("in", "O");
    expect_ending(TRUZZ("edges", "-i", "in", "--", GUEST("afl_asan")), 0, "with signal 6");
    expect_ending(
        TRUZZ("edges", "-i", "in", "-m", "200", "--trace", "afl", "--", GUEST("afl_asan")), 1,
        "-m none");
}

Test(afl, translate_still_runs_a_build)
{
    require_program(GUEST("afl_persistent"));
    write_text("in", "C");
    expect_ending(TRUZZ("edges", "--trace", "translate", "-i", "in", "--", GUEST("afl_persistent")),
                  0, "with signal 11");
}
