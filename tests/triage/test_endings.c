// Crashes that are no plain signal: panics, chosen exits and the memory limit.
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "bugs.h"

WORKSPACE_SUITE(endings);

static void need(const char *program)
{
    if (access(program, X_OK) != 0)
        cr_skip_test("its compiler is missing");
    unsetenv("RUST_BACKTRACE");
}

static void expect_line(const json_t *bug, const char *file, int line)
{
    cr_expect_str_eq(basename(text_of(culprit_of(bug), "file")), file);
    cr_expect_eq(json_integer_value(json_object_get(culprit_of(bug), "line")), line);
}

// Gives the number of crashes that a short campaign from this seed saves.
static size_t crashes_from(const char *seed, const char *program)
{
    write_text("seeds/seed", seed);
    expect_success(TRUZZ("-i", "seeds", "-o", "out", "-s", "1", "-E", "1000", "--", program, "@@"));
    return count_files("out/default/crashes/id*");
}

Test(endings, go_panics_are_grouped_by_the_programs_own_line)
{
    need(GUEST("go_panics"));
    write_inputs("n nG nR N i s S d dG D r rG 2");
    json_t *root = TRIAGE("--", GUEST("go_panics"), "@@");
    json_t *bug = expect_group(root, "panic", "n nG nR");
    expect_line(bug, "go_panics.go", 19);
    cr_expect_str_eq(text_of(culprit_of(bug), "function"), "main.load");
    cr_expect(strstr(text_of(bug, "detail"), "nil pointer dereference"));
    static const char *const groups[] = {"N", "i", "s", "S", "d dG", "D", "r rG"};
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        expect_group(root, "panic", groups[i]);
    cr_expect_eq(count_of(root, "not_reproduced"), 1);
    json_decref(root);
}

Test(endings, rust_panics_are_grouped_by_the_programs_own_place)
{
    static const char *const programs[] = {GUEST("rust_panics"), GUEST("rust_aborts")};
    need(programs[0]);
    write_inputs("i iT u U c C uH UH e x");
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        json_t *root = TRIAGE("--", programs[i], "@@");
        expect_line(expect_group(root, "panic", "i iT"), "rust_panics.rs", 6);
        static const char *const groups[] = {"u", "U", "c", "C", "uH", "UH"};
        for (size_t j = 0; j < COUNT_OF(groups); j++)
            expect_group(root, "panic", groups[j]);
        expect_group(root, "abort", "x");
        cr_expect_eq(count_of(root, "not_reproduced"), 1);
        json_decref(root);
    }
}

Test(endings, a_campaign_saves_rust_panics_and_not_a_chosen_status_101)
{
    need(GUEST("rust_panics"));
    cr_assert_gt(crashes_from("eH", GUEST("rust_panics")), 0);
    json_t *root = parse(TRUZZ("triage", "out", "--json", "--no-minimise"));
    cr_expect_eq(count_of(root, "not_reproduced"), 0);
    cr_expect_str_eq(text_of(bug_at(root, count_of(root, "bugs") - 1), "kind"), "panic");
    json_decref(root);
}

Test(endings, chosen_exits_are_grouped_by_their_place_or_else_their_status)
{
    static const char *const programs[] = {GUEST("helpers"), GUEST("helpers_static")};
    write_inputs("e E r R");
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        json_t *root = TRIAGE("--crash-exit", "70", "--", programs[i]);
        cr_expect(culprit_of(expect_group(root, "error exit", "e")));
        expect_group(root, "error exit", "E");
        cr_expect_str_eq(text_of(expect_group(root, "error exit", "r"), "title"),
                         "error exit (status 70)");
        cr_expect_eq(count_of(root, "not_reproduced"), 1);
        json_decref(root);
    }
}

Test(endings, an_arbitrary_last_line_is_not_quoted)
{
    write_inputs("d e");
    struct result result =
        TRUZZ("triage", "in", "--no-minimise", "--crash-exit", "70", "--", GUEST("helpers"));
    cr_expect(strstr(result.out.bytes, "2 distinct bugs"), "%s", result.out.bytes);
    cr_expect_null(strstr(result.out.bytes, "private"));
    result_close(&result);
}

Test(endings, running_out_of_memory_is_blamed_on_what_holds_it_despite_a_short_time_out)
{
    write_inputs("m");
    json_t *root = TRIAGE("-t", "300", "--", GUEST("hoards"));
    const json_t *bug = expect_group(root, "out of memory", "m");
    cr_expect_str_eq(text_of(culprit_of(bug), "function"), "take_from_kernel");
    json_decref(root);
}

Test(endings, a_stop_does_not_wait_for_memory_to_fill_and_the_crash_still_counts)
{
    write_text("seeds/seed", "x");
    write_text("signs/other", "");
    char *signs = realpath("signs", NULL), *sign = format_string("%s/native", signs);
    struct job job = job_start(
        &(struct command){.words = {TRUZZ_PT, "-i", "seeds", "-o", "out", "-t", "60000",
                                    "--allow-write", signs, "--", GUEST("hoards"), "@@", sign}});
    AWAIT(count_files(sign));
    kill(job.pid, SIGINT);
    expect_ending(job_finish(&job), 0, "1 distinct");
    cr_expect_eq(count_files("out/default/crashes/id*oom*"), 1);
    free(sign);
    free(signs);
}
