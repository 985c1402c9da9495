// The habits of real programs that a comparison with the native run cannot judge.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "command.h"

WORKSPACE_SUITE(habits);

#define FUZZ(executions, ...)                                                                      \
    TRUZZ("-i", "seeds", "-o", "out", "-s", "1", "-E", executions, __VA_ARGS__)

static const char *const resets[] = {"--reset=fork", "--reset=restore"};

// Closes both results.
static bool same_output(struct result a, struct result b)
{
    cr_expect(a.out.size && b.out.size, "no output: %s%s", a.err.bytes, b.err.bytes);
    bool same = same_contents(a.out, b.out) && a.status == b.status;
    result_close(&a);
    result_close(&b);
    return same;
}

static struct result edges_of(const char *program, const char *text, const char *reset)
{
    write_text("input", text);
    return TRUZZ("edges", "-i", "input", reset, "--", program, "@@");
}

static void expect_crash(const char *program, const char *text, bool crashes)
{
    for (size_t i = 0; i < COUNT_OF(resets); i++) {
        struct result result = edges_of(program, text, resets[i]);
        expect_status(&result, 0);
        cr_expect_eq(strstr(result.err.bytes, "crash") != NULL, crashes, "`%s` with %s: %s", text,
                     resets[i], result.err.bytes);
        result_close(&result);
    }
}

static void expect_restoring_campaign(void)
{
    struct contents stats = read_contents("out/default/fuzzer_stats");
    cr_expect(strstr(stats.bytes, ": restore\n"), "%s", stats.bytes);
    cr_expect_geq(campaign_statistic("stability"), 100);
    free(stats.bytes);
}

Test(habits, a_wrapper_that_execs_is_followed)
{
    write_text("input", "!abc");
    write_text("wrapper", "#!/bin/sh\nexport A=b\nexec " GUEST("basic_pie") " \"$@\"\n");
    char *wrapper = realpath("wrapper", NULL);
    for (size_t i = 0; i < COUNT_OF(resets); i++) {
        cr_expect(same_output(TRUZZ("run", "-i", "input", resets[i], "--", "./wrapper", "@@"),
                              RUN("./wrapper", "input")));
        cr_expect(same_output(TRUZZ("run", "-i", "input", resets[i], "--", "sh", wrapper, "@@"),
                              RUN("./wrapper", "input")));
        cr_expect(same_output(edges_of("./wrapper", "!abc", resets[i]),
                              edges_of(GUEST("basic_pie"), "!abc", resets[i])));
    }
    write_text("seeds/seed", "abc");
    expect_success(FUZZ("500", "--", "sh", wrapper, "@@"));
    expect_restoring_campaign();
    free(wrapper);
}

Test(habits, what_is_set_up_but_never_used_costs_no_fork)
{
    write_text("seeds/seed", "abc");
    expect_success(FUZZ("300", "--", GUEST("spare_resources"), "@@"));
    expect_restoring_campaign();
}

Test(habits, the_input_has_the_extension_of_the_seeds)
{
    write_text("seeds/seed.img", "abc");
    expect_success(FUZZ("500", "--", GUEST("needs_extension"), "@@"));
    cr_expect_gt(campaign_statistic("corpus_found"), 0);
}

Test(habits, the_input_has_the_extension_that_is_asked_for)
{
    write_text("seeds/seed.txt", "abc");
    expect_success(FUZZ("500", "-e", "img", "--", GUEST("needs_extension"), "@@"));
    cr_expect_gt(campaign_statistic("corpus_found"), 0);
}

Test(habits, edges_in_threads_and_children_count)
{
    static const char *const pairs[][2] = {{"ta", "tb"}, {"ca", "cb"}, {"ea", "eb"}};
    const char *program = GUEST("delegates");
    for (size_t i = 0; i < COUNT_OF(pairs) * COUNT_OF(resets); i++) {
        const char *const *pair = pairs[i / COUNT_OF(resets)];
        const char *reset = resets[i % COUNT_OF(resets)];
        cr_expect(
            same_output(edges_of(program, pair[0], reset), edges_of(program, pair[0], reset)));
        cr_expect_not(
            same_output(edges_of(program, pair[0], reset), edges_of(program, pair[1], reset)));
    }
}

Test(habits, crashes_in_threads_and_children_count)
{
    expect_crash(GUEST("delegates"), "ea", false);
    expect_crash(GUEST("delegates"), "t!", true);
    expect_crash(GUEST("delegates"), "c!", true);
    expect_crash(GUEST("delegates"), "e!", true);
}

Test(habits, a_fault_is_a_crash_unless_the_target_recovers)
{
    expect_crash(GUEST("fault_jump"), "abc", false);
    expect_crash(GUEST("fault_context"), "abc", false);
    expect_crash(GUEST("handler_exits"), "!", true);

    write_text("seeds/seed", " "); // one bit away from the fault
    expect_success(FUZZ("2000", "--", GUEST("handler_exits"), "@@"));
    cr_expect_gt(count_files("out/default/crashes/id:*,sig:11,*"), 0);
}

Test(habits, a_sanitizer_report_is_a_crash)
{
    require_program(GUEST("overflows"));
    unsetenv("ASAN_OPTIONS");
    expect_crash(GUEST("overflows"), "abc", false);
    expect_crash(GUEST("overflows"), "!", true);
}

Test(habits, what_is_meant_for_the_target_reaches_only_it)
{
    write_text("input", "abc");
    setenv("AFL_PRELOAD", GUEST("libannounces.so"), true);
    setenv("AFL_TARGET_ENV", "GREETING='good day'", true);
    for (size_t i = 0; i < COUNT_OF(resets); i++) {
        struct result result = TRUZZ("run", "-i", "input", resets[i], "--", "/bin/cat", "@@");
        cr_expect_str_eq(result.out.bytes, "good day in cat\nabc");
        result_close(&result);
    }
}

Test(habits, time_pid_and_randomness_repeat)
{
    write_text("seeds/seed", "abc");
    for (size_t i = 0; i < COUNT_OF(resets); i++) {
        expect_success(RUN("/bin/rm", "-rf", "out"));
        expect_success(FUZZ("1000", resets[i], "--", GUEST("chance"), "@@"));
        cr_expect_geq(campaign_statistic("stability"), 100, "with %s", resets[i]);
    }
}

Test(habits, time_and_randomness_repeat_in_another_command)
{
    cr_expect(same_output(edges_of(GUEST("chance"), "-abc", resets[0]),
                          edges_of(GUEST("chance"), "-abc", resets[1])));
}

// What the target says of its directory in a campaign with a seed.
static struct result directory_in_campaign(const char *output)
{
    return RUN("/usr/bin/env", "AFL_DEBUG_CHILD=1", TRUZZ_PT, "-i", "seed", "-o", output, "-s", "1",
               "-E", "1", "--", "sh", "-c", "read line; pwd");
}

Test(habits, a_seeded_campaign_has_the_same_paths_each_time)
{
    write_text("seed", "abc\n");
    cr_expect(same_output(directory_in_campaign("one"), directory_in_campaign("two")));
}

Test(habits, run_gives_the_extension_that_is_asked_for)
{
    const char *guest = GUEST("needs_extension");
    write_text("input.img", "abc");
    write_text("input", "abc");
    cr_expect(same_output(TRUZZ("run", "-e", "img", "-i", "input", "--", guest, "@@"),
                          RUN(guest, "input.img")));
}

Test(habits, run_tells_the_true_date)
{
    write_text("input", "now\n");
    cr_expect(same_output(TRUZZ("run", "-i", "input", "--", "/bin/date", "-f", "@@", "+%Y"),
                          RUN("/bin/date", "+%Y")));
}

Test(habits, relative_paths_work_in_a_wrapper_and_in_a_shell_command)
{
    write_text("input", "!abc");
    cr_assert_eq(symlink(GUEST("basic_pie"), "real"), 0);
    write_text("etc/settings", "echo configured\n");
    write_text("wrapper", "#!/bin/sh\n. etc/settings; exec \"./real\" \"$@\"\n");
    cr_expect(same_output(TRUZZ("run", "-i", "input", "--", "./wrapper", "@@"),
                          RUN("./wrapper", "input")));
    cr_expect(same_output(TRUZZ("run", "-i", "input", "--", "sh", "-c", "./real <@@"),
                          RUN("./real", "input")));
}

static void expect_output(struct result result, const char *text)
{
    cr_expect_str_eq(result.out.bytes, text, "got `%s`: %s", result.out.bytes, result.err.bytes);
    expect_success(result);
}

Test(habits, the_cpu_has_no_shadow_stack_and_no_number)
{
    write_text("shadow", "shadow");
    write_text("core", "core");
    expect_output(TRUZZ("run", "-i", "shadow", "--", GUEST("asks_cpu"), "@@"), "no shadow stack\n");
    expect_output(TRUZZ("run", "-i", "core", "--", GUEST("asks_cpu"), "@@"), "core 0\n");
}

Test(habits, undecodable_bytes_that_the_cpu_does_not_reject_lose_the_run)
{
    for (size_t i = 0; i < COUNT_OF(resets); i++) {
        struct result result = edges_of(GUEST("undecodable"), "long", resets[i]);
        expect_message(&result, "undecodable+0x");
        expect_message(&result, "the decoder does not");
        result_close(&result);
    }
}

Test(habits, a_file_that_the_target_makes_outside_is_seen)
{
    write_text("outside/input", "abc");
    char *folder = realpath("outside", NULL);
    expect_output(TRUZZ("run", "-i", "outside/input", "--reset=restore", "--allow-write", folder,
                        "--", GUEST("looks_again"), "@@", folder),
                  "seen\n");
    free(folder);
}

Test(habits, a_file_that_the_target_lengthens_outside_is_seen_by_later_runs)
{
    write_text("outside/log", "");
    write_text("seeds/1", "e"); // by a program that it executes
    write_text("seeds/2", "c"); // by a child
    write_text("seeds/3", "-");
    char *log = realpath("outside/log", NULL);
    expect_success(FUZZ("1", "--allow-write", log, "--", GUEST("watches_file"), "@@", log));
    cr_expect_eq(count_files("out/default/queue/*orig:*"), 3);
    cr_expect_eq(campaign_statistic("total_rejected"), 0);
    free(log);
}

Test(habits, the_file_that_takes_its_output_is_seen_to_grow)
{
    write_text("input", "o");
    expect_success(RUN("/bin/sh", "-c", "\"$0\" run -i input -- \"$1\" @@ \"$PWD/log\" >log",
                       TRUZZ_PT, GUEST("watches_file")));
    cr_expect(file_holds("log", "more"));
}

Test(habits, a_campaign_finds_a_read_of_the_unmapped_input)
{
    write_text("seeds/seed", "end");
    expect_success(FUZZ("5000", "--reset=restore", "--", GUEST("reads_unmapped"), "@@"));
    cr_expect_gt(count_files("out/default/crashes/id:*,sig:11,*"), 0);
}
