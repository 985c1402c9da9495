// `_`: the program runs up to its first call of the function.
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/harness/system.h"

#define NESTED      "count_nested(_, data, size)"
#define WITH_NESTED "--function", NESTED, "--", guest("pie"), "context", "@@"

static void set_up(void)
{
    workspace_open();
    write_text("start", "ok start");
    write_text("seeds/a", "not the header");
    write_text("seeds/b", "ok, the header");
}

TestSuite(kept, .init = set_up, .fini = workspace_close);

#define CALL_FROM_START(function, ...)                                                             \
    TRUZZ("run", "-i", "in", "--start-input", "start", "--function", function, "--", __VA_ARGS__)

// The function calls itself, and the run ends when the outermost call returns.
static void expect_context(const char *name)
{
    strip_guest(name);
    const char *call = stripped_call(name, "count_nested", "(_, data, size)");
    write_text("in", "((x");
    expect_output(CALL_FROM_START(call, "./stripped", "context", "@@"), "context at x\n");

    // A crash is confirmed natively, where the call is diverted in another way.
    write_text("crash", "((!");
    expect_ending(TRUZZ("-i", "crash", "-o", name, "--heap-check", "off", "--reset", "fork",
                        "--start-input", "start", "--function", call, "--", "./stripped",
                        "context"),
                  1, "first crash");
    cr_expect_eq(count_files("*/default/unconfirmed/id:*"), 0);
}

Test(kept, arguments_of_a_dynamic_program)
{
    expect_context("pie");
    expect_context("fixed");
    write_text("in", "(x");
    expect_output(CALL_FROM_START(NESTED, guest("uses_functions"), "context"), "context at x\n");
}

Test(kept, arguments_of_a_static_program)
{
    expect_context("static");
    expect_context("static_pie");
}

Test(kept, arguments_with_musl)
{
    expect_context("musl");
    expect_context("musl_static");
}

Test(kept, descriptors_turn_to_the_input_at_the_same_offset)
{
    const char *wanted = "context at ok\ncontext reads input\n";
    write_text("in", "..input");
    expect_output(CALL_FROM_START("read_rest(_)", guest("pie"), "context", "@@"), wanted);
    expect_output(CALL_FROM_START("read_rest(_)", guest("pie"), "context"), wanted);
}

Test(kept, an_input_is_its_own_start)
{
    write_text("in", "ok");
    expect_output(CALL(NESTED, guest("pie"), "context"), "context at ok\n");
}

Test(kept, some_seed_must_reach_the_function)
{
    unlink("seeds/b");
    expect_ending(FUZZ("10", WITH_NESTED), 1, "the program never calls count_nested");
    cr_expect_eq(count_files("out/*"), 0);
}

// No crash has the header, so none could start the program itself.
static void find_crash(void)
{
    expect_success(FUZZ("300", WITH_NESTED));
    cr_assert(file_holds("out/default/start_input", "ok, the header"));
    cr_assert_gt(count_files("out/default/crashes/id:*"), 0);
    expect_success(RUN("/bin/rm", "-r", "seeds"));
}

Test(kept, a_campaign_resumes_from_its_start_input)
{
    find_crash();
    struct result result = TRUZZ("-i", "-", "-o", "out", "-E", "100", "-j", "2", WITH_NESTED);
    cr_expect_null(strstr(result.err.bytes, "has changed"), "%s", result.err.bytes);
    expect_success(result);
    cr_expect(file_holds("out/default-2/start_input", "ok, the header"));

    result = TRUZZ("triage", "out");
    const char *first = strstr(result.err.bytes, "inputs to examine");
    cr_expect(first && !strstr(first + 1, "inputs to examine"), "%s", result.err.bytes);
    expect_ending(run_line_after(result.out.bytes, "reproduce "), KILLED_BY(SIGABRT), "");
    expect_output_with(result, "abort in count_nested");

    expect_ending(TRUZZ("-i", "-", "-o", "out", "-E", "10", "--start-input", "start", WITH_NESTED),
                  0, "the target has changed");
}

static void expect_readme_to_reproduce(void)
{
    write_text("FILE", "!");
    struct contents readme = read_contents("out/default/crashes/README.txt");
    const char *move = strstr(readme.bytes, "    cd ");
    cr_assert_not_null(move);
    expect_ending(run_line_after(move, "\n"), KILLED_BY(SIGABRT), "");
    free(readme.bytes);
}

Test(kept, commands_find_the_start_input_of_a_campaigns_files)
{
    find_crash();
    expect_readme_to_reproduce();
    glob_t crashes = find_files("out/default/crashes/id:*");
    const char *crash = crashes.gl_pathv[0];
    expect_ending(TRUZZ("run", "-i", crash, WITH_NESTED), KILLED_BY(SIGABRT), "");
    expect_success(TRUZZ("tmin", "-i", crash, "-o", "small", WITH_NESTED));
    cr_expect(file_holds("small", "!"));
    expect_ending(TRUZZ("cmin", "-C", "-i", "out", "-o", "few", WITH_NESTED), 0, "kept ");
    expect_success(TRUZZ("report", "out", "-o", "report.html"));
    struct contents report = read_contents("report.html");
    cr_expect(strstr(report.bytes, "abort in count_nested") &&
              strstr(report.bytes, NESTED "&#39; -- "));
    free(report.bytes);
    globfree(&crashes);
}
