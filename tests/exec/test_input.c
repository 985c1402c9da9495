// --input argv and --input env:NAME.
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "archive/support.h"
#include "base/memory.h"
#include "target/target.h"

REPLAY_SUITE(input);

#define SHOWS_WORDS GUEST("shows_words")
#define BYTES(text) ((struct input){(const uint8_t *)(text), sizeof(text) - 1})

static void expect_shown(struct executor *executor, struct input input, const char *expected)
{
    struct run run;
    struct error error;
    write_text("shown", "");
    cr_assert(executor_run(executor, (struct request){0}, &input, 1, &run, &error), "%s",
              error.message);
    struct contents shown = read_contents("shown");
    cr_expect_str_eq(shown.bytes, expected);
    free(shown.bytes);
}

// In a native run and in a translated one.
static void expect_words(const char *place, char *const *command, struct input input,
                         const char *expected)
{
    write_text("shown", "");
    char *shown = realpath("shown", NULL);
    setenv("SHOWN", shown, true);
    struct target_config config = {.command = command,
                                   .input_place = place,
                                   .sandbox.writable = (const char *[]){shown, NULL}};
    struct target target;
    struct log log = {0};
    struct error error;
    cr_assert(target_open(&target, &config, &log, &error), "%s", error.message);
    expect_shown(target.native, input, expected);
    expect_shown(target.executor, input, expected);
    target_close(&target);
    free(shown);
}

Test(input, nuls_separate_arguments)
{
    char *bare[] = {SHOWS_WORDS, "first", NULL};
    expect_words("argv", bare, BYTES("a b\0\0c"), "[first][a b][][c].");
    expect_words("argv", bare, BYTES("a\0"), "[first][a].");
    expect_words("argv", bare, BYTES("\0"), "[first][].");
    expect_words("argv", bare, BYTES(""), "[first].");
}

Test(input, only_the_first_mark_is_replaced)
{
    char *marked[] = {SHOWS_WORDS, "<@@>@@", "@@", NULL};
    expect_words("argv", marked, BYTES("a\0@@"), "[<a][@@>@@][@@].");
    expect_words("argv", marked, BYTES(""), "[<>@@][@@].");
}

Test(input, a_variable_ends_at_the_first_nul)
{
    char *command[] = {SHOWS_WORDS, "first", NULL};
    setenv("QUERY", "ours", true);
    expect_words("env:QUERY", command, BYTES("a=b\0c"), "[first][a=b].");
    expect_words("env:QUERY", command, BYTES(""), "[first][].");
}

static void find_and_reproduce(const char *place)
{
    expect_ending(TRUZZ("-i", "seed", "-o", "out", "-s", "1", "-E", "200000", "--stop-on-crash",
                        "--input", place, "--", SHOWS_WORDS),
                  3, "first crash, by signal 6");
    expect_one_bug(TRUZZ("triage", "out"), KILLED_BY(SIGABRT));
}

Test(input, a_bug_behind_an_argument_is_found_and_reproduced)
{
    find_and_reproduce("argv");
}

Test(input, a_bug_behind_a_variable_is_found_and_reproduced)
{
    find_and_reproduce("env:QUERY");
}

Test(input, a_crash_is_minimised)
{
    write_bytes("crash", "one\0-Zebra\0two", 14);
    expect_success(TRUZZ("tmin", "-i", "crash", "-o", "small", "--input", "argv", SHOWS_WORDS));
    struct contents small = read_contents("small");
    cr_expect(same_contents(small, (struct contents){"-Z", 2}));
    free(small.bytes);
}

Test(input, another_place_is_another_target)
{
    expect_success(RUN(CAMPAIGN, "--input", "argv", SHOWS_WORDS));
    expect_ending(RUN(CAMPAIGN, "--input", "env:QUERY", SHOWS_WORDS), 0, "the target has changed");
}

Test(input, has_a_limit)
{
    char *zeros = allocate(ARGUMENT_MAX_SIZE + 1, 1);
    write_bytes("seed", zeros, ARGUMENT_MAX_SIZE);
    expect_result(TRUZZ("run", "-i", "seed", "--input", "argv", SHOWS_WORDS), 0, "[][].");
    write_bytes("seed", zeros, ARGUMENT_MAX_SIZE + 1);
    expect_ending(TRUZZ("run", "-i", "seed", "--input", "argv", SHOWS_WORDS), 1, "122880 bytes");
    expect_ending(RUN(CAMPAIGN, "--input", "env:QUERY", SHOWS_WORDS), 0, "the first 122880 bytes");
    copy_file("seed", "out/default/crashes/id:0");
    expect_ending(TRUZZ("triage", "out"), 1, "122880 bytes");
    expect_ending(RUN(CAMPAIGN, "--input", "argv", "-G", "122881", SHOWS_WORDS), 2, "lower -G");
    free(zeros);
}

Test(input, mistakes_are_refused)
{
    static const struct {
        const char *place, *option, *complaint;
        int status;
    } mistakes[] = {
        {"seeds", "-d", "argv or env:NAME", 2},
        {"env:", "-d", "a name of up to 255 bytes", 2},
        {"env:A=B", "-d", "without =", 2},
        {"env:LD_PRELOAD", "-d", "no variable of the loader", 2},
        {"env:QUERY", "-d", "and @@ are two ways", 2},
        {"argv", "-ffile", "and -f are two ways", 2},
        {"argv", "--function=f", "and --function are two ways", 2},
        {"argv", "--trace=pt", "use --trace translate", 2},
        {"argv", "--trace=afl", "use --trace translate", 2},
    };
    for (size_t i = 0; i < COUNT_OF(mistakes); i++)
        expect_ending(
            RUN(CAMPAIGN, "--input", mistakes[i].place, mistakes[i].option, SHOWS_WORDS, "@@"),
            mistakes[i].status, mistakes[i].complaint);
}
