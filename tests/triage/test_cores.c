// Core files, as gdb reads them.
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "bugs.h"

WORKSPACE_SUITE(cores);

#define CORES(...) parse(TRUZZ("triage", "in", "--json", __VA_ARGS__))

static const char variables[] =
    "-ex 'thread apply all bt' -ex 'frame function misbehave' -ex 'p table[1]' -ex 'p generation' "
    "-ex 'p own' -ex 'p initialised[2048]' -ex 'p untouched[500000]' -ex 'p $xmm0.v2_double[0]'";

#define VARIABLES "name = \"forty-two", "$2 = 7\n$3 = 9\n$4 = 5\n$5 = 0\n"

Test(cores, stop_at_the_faulting_instruction_with_the_targets_own_variables)
{
    static const char *const runs[][2] = {{GUEST("suspects"), "thread"},
                                          {GUEST("suspects"), "child"},
                                          {GUEST("suspects_static"), "alone"}};
    write_inputs("n o");
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        json_t *root = CORES("--", runs[i][0], "@@", runs[i][1]);
        EXPECT_IN_GDB(expect_group(root, "null dereference", "n"), variables, VARIABLES, "SIGSEGV",
                      "#0  fill (record=0x0, index=2, weight=1.5)", "$6 = 1.5", "in main (argc=3");
        EXPECT_IN_GDB(expect_group(root, "heap overflow", "o"), variables, VARIABLES,
                      "#0  fill (record=0x", "index=3, weight=2.5)", "$6 = 2.5", "in main (argc=3");
        json_decref(root);
    }
}

Test(cores, a_finding_in_a_string_routine_or_a_system_call_unwinds_to_its_caller)
{
    write_inputs("r u");
    json_t *root = CORES("--", GUEST("suspects"), "@@", "alone");
    EXPECT_IN_GDB(expect_group(root, "heap overflow", "r"), "-ex bt -ex 'p $rdx'", "read",
                  " in misbehave (", "$1 = 49");
    EXPECT_IN_GDB(expect_group(root, "use after free", "u"), "-ex up -ex 'x/s $rdi'",
                  " in misbehave (", "\"forty-two\"");
    json_decref(root);
}

Test(cores, show_the_last_fault_and_not_the_targets_handler)
{
    write_inputs("n");
    copy_file(GUEST("suspects"), "it's here");
    json_t *root = CORES("--", "./it's here", "@@", "handler");
    EXPECT_IN_GDB(bug_at(root, 0), "-ex 'p $_siginfo._sifields._sigfault.si_addr'",
                  "#0  fill (record=0x0, index=2", "$1 = (void *) 0x20");
    json_decref(root);
}

Test(cores, find_the_modules_whatever_has_loaded_them)
{
    write_inputs("u");
    json_t *root = CORES("--function", "examine(string)", "--", GUEST("libsuspects_library.so"));
    EXPECT_IN_GDB(bug_at(root, 0), "-ex bt", "libc.so.6\n#1 ", " in examine ()");
    json_decref(root);
    root = CORES("--", "/lib64/ld-linux-x86-64.so.2", GUEST("suspects"), "@@", "alone");
    EXPECT_IN_GDB(bug_at(root, 0), "-ex bt", " in main (argc=3");
    json_decref(root);
}

Test(cores, hold_no_secret)
{
    write_inputs("n");
    setenv("AFL_TARGET_ENV", "API_TOKEN=hunter2hunter2", true);
    json_t *root = CORES("--", GUEST("suspects"), "@@", "alone");
    struct contents core = read_contents(text_of(bug_at(root, 0), "core"));
    cr_expect(memmem(core.bytes, core.size, "API_TOKEN=***", strlen("API_TOKEN=***")));
    cr_expect_null(memmem(core.bytes, core.size, "hunter2", strlen("hunter2")));
    free(core.bytes);
    json_decref(root);
}
