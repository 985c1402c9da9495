#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "system/command.h"

#define TOKENISE GUEST("tokenise")

static void open_with_seed(void)
{
    workspace_open();
    write_text("seed", "Some words, and 42 more of them");
}

TestSuite(functions, .init = open_with_seed, .fini = workspace_close);

static size_t occurrences(const struct result *result, const char *text)
{
    size_t count = 0;
    for (const char *at = result->out.bytes; (at = strstr(at, text)); at++)
        count++;
    return count;
}

static void expect_output(const struct result *result, const char *text)
{
    cr_expect_eq(occurrences(result, text), 1, "%s in:\n%s%s", text, result->out.bytes,
                 result->err.bytes);
}

Test(functions, names_each_way_in_which_a_function_gets_the_input)
{
    static const char *const cases[][3] = {
        {"path", "@@", "'tokens_in_file(path, _)'"},
        {"stream", "@@", "'tokens_in_stream(file, _)'"},
        {"descriptor", "@@", "'tokens_in_descriptor(fd, _)'"},
        {"writable", "@@", "'tokens_in_descriptor(fd, _)'"},
        {"descriptor", NULL, "'tokens_in_descriptor(_"},
        {"reader", "@@", "'tokens_in_reader(_"},
        {"options", "@@", "'tokens_with_options(_, size, data)'"},
        {"string", NULL, "'tokens_in_string(string, _)'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct result result =
            TRUZZ("functions", "-i", "seed", "--", TOKENISE, cases[i][0], cases[i][1]);
        expect_output(&result, cases[i][2]);
        expect_output(&result, "--function");
        expect_success(result);
    }
}

Test(functions, ranks_by_edges_and_leaves_out_wrappers_and_what_ignores_the_input)
{
    struct result result = TRUZZ("functions", "-i", "seed", "--", TOKENISE, "several", "@@");
    const char *parser = strstr(result.out.bytes, "'tokens_in_memory(data, size, _)'");
    const char *counter = strstr(result.out.bytes, "'tokenise+0x");
    cr_expect(parser && counter && parser < counter, "%s", result.out.bytes);
    cr_expect_eq(occurrences(&result, "--function"), 2, "%s", result.out.bytes);
    expect_success(result);

    result = TRUZZ("functions", "--all", "-i", "seed", "--", TOKENISE, "several", "@@");
    cr_expect_eq(occurrences(&result, "--function"), 3, "%s", result.out.bytes);
    cr_expect_eq(occurrences(&result, "--all"), 0);
    expect_success(result);
}

Test(functions, a_line_works_as_printed)
{
    copy_file("seed", "it's a seed");
    struct result result =
        TRUZZ("functions", "-i", "it's a seed", "-t", "2000", "--", TOKENISE, "options", "@@");
    expect_output(&result, " -t 2000 --function ");
    const char *options = strstr(result.out.bytes, " -i ");
    cr_assert(options);
    char *line = format_string(TRUZZ_PT " -s 1 -V 60 --stop-on-crash%s", options);
    struct result campaign = RUN("/bin/sh", "-c", line);
    expect_status(&campaign, 3);
    result_close(&campaign);
    free(line);
    expect_success(result);
}

Test(functions, says_why_it_has_nothing_to_offer)
{
    static const char *const cases[][3] = {
        {"seed", "nothing", "never read its input"},
        {"seed", "range", "no function but main"},
        {"seed", "late", "no function but main"},
        {"seed", "ignore", "tokens_ignore(data, size, _): its edges do not depend on the input"},
        {"crash", "path", "crash crashes the target with signal 6"},
        {"empty", "path", "empty is empty"},
    };
    write_text("crash", "!");
    write_text("empty", "");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_ending(TRUZZ("functions", "-i", cases[i][0], "--", TOKENISE, cases[i][1], "@@"), 1,
                      cases[i][2]);
    expect_ending(TRUZZ("functions", "--", TOKENISE, "path", "@@"), 1, "with -i");
    expect_ending(TRUZZ("functions", "--function", "f", "--", TOKENISE), 2, "drop --function");
}

Test(functions, offers_only_the_guesses_that_work_on_a_library)
{
    struct result result = TRUZZ("functions", "-i", "seed", "--", TOKENS);
    expect_output(&result, "'tokens_in_memory(data, size)'");
    expect_output(&result, "'tokens_in_string(string)'");
    expect_output(&result, "'tokens_in_file(path)'");
    cr_expect_eq(occurrences(&result, "--function"), 3, "%s", result.out.bytes);
    expect_output(&result, "  tokens_in_stream\n");
    expect_success(result);
}

Test(functions, guesses_nothing_outside_the_sandbox)
{
    struct result result = TRUZZ("functions", "--no-sandbox", "--", FUZZ_TARGET);
    expect_message(&result, "no export is tried");
    expect_message(&result, "LLVMFuzzerTestOneInput, which needs no --function");
    cr_expect_eq(occurrences(&result, "--function"), 0);
    expect_output(&result, "  tokens_in_memory\n");
    expect_success(result);
}
