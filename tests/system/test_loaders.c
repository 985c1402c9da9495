// Programs that are not simply executed: started through their dynamic loader or by another
// program, or loaded in a way that cannot be traced.
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "command.h"

WORKSPACE_SUITE(loaders);

#define GLIBC_LOADER "/lib64/ld-linux-x86-64.so.2"
#define MUSL_LOADER  "/lib/ld-musl-x86_64.so.1"

#define EDGES(...) TRUZZ("edges", "-i", "inputs", "--", __VA_ARGS__, "@@")
#define FUZZ(executions, ...)                                                                      \
    TRUZZ("-i", "inputs", "-o", "out", "-s", "1", "-E", executions, "--", __VA_ARGS__, "@@")

static void write_inputs(void)
{
    write_text("inputs/1", "abcdefgh");
    write_text("inputs/2", "once more");
}

// Closes `other`.
static void expect_same_edges(const struct result *direct, struct result other)
{
    cr_assert(direct->status == 0 && direct->out.size, "%s", direct->err.bytes);
    cr_expect(same_contents(direct->out, other.out), "got:\n%s%s", other.out.bytes,
              other.err.bytes);
    cr_expect_not(strstr(other.err.bytes, "no edges"), "%s", other.err.bytes);
    expect_success(other);
}

static void expect_as_if_direct(const char *loader, const char *program)
{
    require_program(loader);
    require_program(program);
    write_inputs();
    char *script = format_string(
        "#!/bin/sh\nexec %s --library-path " GUEST_DIRECTORY " %s \"$@\"\n", loader, program);
    write_text("wrapper", script);
    free(script);

    setenv("LD_LIBRARY_PATH", GUEST_DIRECTORY, true);
    struct result direct = EDGES(program);
    unsetenv("LD_LIBRARY_PATH");
    expect_same_edges(&direct, EDGES(loader, "--library-path", GUEST_DIRECTORY, program));
    expect_same_edges(&direct, EDGES("./wrapper"));
    result_close(&direct);
}

Test(loaders, glibcs_gives_the_edges_of_a_direct_run)
{
    expect_as_if_direct(GLIBC_LOADER, GUEST("basic_fixed"));
    expect_as_if_direct(GLIBC_LOADER, GUEST("uses_library"));
    expect_as_if_direct(GLIBC_LOADER, GUEST("uses_plugin"));
}

Test(loaders, musls_gives_the_edges_of_a_direct_run)
{
    expect_as_if_direct(MUSL_LOADER, GUEST("basic_musl"));
    expect_as_if_direct(MUSL_LOADER, GUEST("basic_musl_fixed"));
    expect_as_if_direct(MUSL_LOADER, GUEST("uses_musl_plugin"));
}

Test(loaders, a_program_that_an_argument_names_by_a_relative_path_is_traced)
{
    write_inputs();
    copy_file(GUEST("basic_pie"), "program");
    struct result direct = EDGES("./program");
    expect_same_edges(&direct, EDGES(GLIBC_LOADER, "./program"));
    expect_same_edges(&direct, EDGES("env", "./program"));
    result_close(&direct);
}

Test(loaders, a_musl_plugin_behind_a_glibc_shell_is_loaded_once)
{
    require_program(GUEST("uses_musl_plugin"));
    write_inputs();
    write_text("wrapper", "#!/bin/sh\nexec " MUSL_LOADER " --library-path " GUEST_DIRECTORY
                          " " GUEST("uses_musl_plugin") " \"$@\"\n");
    struct result result = FUZZ("100", "./wrapper");
    expect_message(&result, "uses_musl_plugin, libmusl_plugin.so\n");
    expect_message(&result, "reset by --reset restore");
    cr_expect_not(strstr(result.err.bytes, "ahead of time"), "%s", result.err.bytes);
    expect_success(result);
}

Test(loaders, operands_and_the_heap_checker_see_the_program)
{
    write_inputs();
    expect_success(FUZZ("2000", GLIBC_LOADER, GUEST("misuses_heap")));
    cr_expect_eq(count_files("out/default/crashes/id:*,heap:*"), 1);
}

Test(loaders, a_loader_that_reads_the_input_is_fuzzed_only_if_it_is_named)
{
    copy_file(GUEST("basic_pie"), "inputs/program");
    expect_ending(FUZZ("1", GLIBC_LOADER, "--verify"), 1, "--module");
    struct result result =
        TRUZZ("edges", "-i", "inputs", "--module", "ld-*", "--", GLIBC_LOADER, "--verify", "@@");
    cr_expect(strstr(result.out.bytes, "ld-"), "%s", result.err.bytes);
    expect_success(result);
}

Test(loaders, code_that_cannot_be_traced_gets_a_warning)
{
    write_text("inputs/1", "plain");
    struct result result = EDGES(GUEST("loads_itself"));
    cr_expect_not(strstr(result.err.bytes, "warning"), "%s", result.err.bytes);
    expect_success(result);
    write_text("inputs/1", "map");
    expect_ending(EDGES(GUEST("loads_itself")), 0, "/true gives no edges");
    write_text("inputs/1", "unpack");
    expect_ending(EDGES(GUEST("loads_itself")), 0, "most of the code");
}
