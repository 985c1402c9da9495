// Each mistake gets its cause and a remedy.
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "tests/harness/system.h"

static void set_up(void)
{
    workspace_open();
    write_text("in", "abc");
    write_text("seeds/seed", "abc");
}

TestSuite(refuses, .init = set_up, .fini = workspace_close);

static void expect_refusal(struct result result, const char *cause, const char *remedy)
{
    expect_message(&result, cause);
    expect_ending(result, 1, remedy);
}

#define RUN_HARNESS(target) TRUZZ("run", "-i", "in", "--", target)

Test(refuses, bad_syntax_as_a_mistake_in_the_command_line)
{
    expect_ending(FUZZ("10", "--function", "show(data, sise)", "--", guest("pie")), 2,
                  "'sise' is no argument");
}

Test(refuses, a_wrong_name_or_address)
{
    expect_refusal(CALL("shwo", guest("uses_functions")), "no function shwo", "show");
    char *inside = format_string("static+0x%" PRIx64, guest_address("static", "show") + 1);
    expect_refusal(CALL(inside, guest("static")), "no function starts at", "objdump -d");
    free(inside);
}

Test(refuses, with_names_as_plain_text)
{
    struct result result = CALL("clears", guest("names.so"));
    cr_expect_null(strchr(result.err.bytes, '\033'));
    expect_ending(result, 1, "clears\\x1b[2J");
}

Test(refuses, wrong_arguments)
{
    const char *library = guest("libfunctions.so");
    expect_refusal(FUZZ("10", "--function", "read_past(size, 0)", "--", library), "no usable seed",
                   "may take other arguments");
    expect_refusal(CALL("destroy(1); show", library), "killed before any call took the input",
                   "check the arguments");
    expect_refusal(FUZZ("10", "--function", "create(path)", "--", library), "never read its input",
                   "--function");
}

Test(refuses, a_library_without_a_harness)
{
    expect_refusal(RUN_HARNESS(guest("libfunctions.so")), "without LLVMFuzzerTestOneInput",
                   "--function");
}

Test(refuses, a_missing_dependency)
{
    copy_file(guest("uses_functions"), "lonely");
    expect_refusal(CALL("show", "./lonely"), "libfunctions.so", "LD_LIBRARY_PATH");
    expect_refusal(CALL("main(_)", "./lonely"), "libfunctions.so", "LD_LIBRARY_PATH");

    struct contents library = read_contents(guest("target.so"));
    char *needed = memmem(library.bytes, library.size, "libc.so.6", strlen("libc.so.6"));
    cr_assert_not_null(needed);
    needed[strlen("lib")] = '_';
    write_bytes("lonely.so", library.bytes, library.size);
    free(library.bytes);
    expect_refusal(RUN_HARNESS("./lonely.so"), "lib_.so.6", "LD_LIBRARY_PATH");
}

Test(refuses, a_library_that_needs_clangs_asan)
{
    struct result result = RUN_HARNESS(guest("target_clang_asan.so"));
    expect_message(&result, "needs clang's AddressSanitizer");
    char *remedy = strstr(result.err.bytes, "AFL_PRELOAD=");
    cr_assert_not_null(remedy);
    char *line = format_string("%.*s truzz-pt run -i in -- '%s'", (int)strcspn(remedy, "\n"),
                               remedy, guest("target_clang_asan.so"));
    expect_ending(run_line_after(line, ""), 0, "initialised");
    free(line);
    expect_ending(result, 1, "");
}

Test(refuses, a_library_for_musl)
{
    expect_refusal(RUN_HARNESS(guest("target_musl.so")), "built for musl", "name a musl program");
}

Test(refuses, a_library_from_afl_cc)
{
    expect_refusal(RUN_HARNESS(guest("target_afl.so")), "built with afl-cc", "name a program");
}

Test(refuses, what_it_cannot_call_into)
{
    write_text("wrapper", "#!/bin/sh\nexec true\n");
    expect_refusal(CALL("show", "./wrapper"), "is a script", "name the program that it starts");
    expect_refusal(CALL("show", guest("own_start")), "does not start through the C library",
                   "without --function");
    strip_guest("static");
    expect_refusal(CALL(stripped_call("static", "show", "(file)"), "./stripped"), "no fopen",
                   "use _");
    expect_ending(
        TRUZZ("run", "-i", "in", "--trace", "afl", "--function", "show", "--", guest("pie")), 2,
        "from its main, and --function does not; use --trace translate");
}

Test(refuses, to_keep_arguments_where_it_cannot)
{
    expect_refusal(CALL("show(_)", guest("libfunctions.so")), "is a library", "name the program");
    expect_refusal(CALL("indirect(_)", guest("static")), "only as it starts", "name the function");
    expect_refusal(
        TRUZZ("run", "-i", "in", "-f", "fixed", "--function", "read_rest(_)", "--", guest("pie")),
        "-f does not allow", "@@");
}
