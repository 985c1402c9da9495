// Which crashes are one bug, and which frame is blamed.
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "bugs.h"

WORKSPACE_SUITE(grouping);

static void expect_apart(const json_t *root, const char *kind, const char *letters)
{
    for (; *letters; letters++)
        expect_group(root, kind, (char[]){*letters, '\0'});
}

Test(grouping, a_helper_passes_the_blame_to_its_callers)
{
    static const char *const programs[] = {GUEST("helpers_plain"), GUEST("helpers"),
                                           GUEST("helpers_inlined")};
    write_inputs("a A u U f F n N d D s S");
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        json_t *root = TRIAGE("--", programs[i]);
        expect_apart(root, "heap overflow", "aA");
        expect_apart(root, "use after free", "uU");
        expect_apart(root, "double free", "fF");
        expect_apart(root, "null dereference", "nN");
        expect_apart(root, "abort", "dD");
        expect_group(root, "heap overflow", "S s");
        cr_expect_str_eq(text_of(culprit_of(expect_group(root, "abort", "d")), "function"),
                         i == 1 ? "" : "die_here");
        json_decref(root);
    }
}

Test(grouping, one_block_that_is_too_small_is_one_bug_for_all_callers_of_an_accessor)
{
    write_inputs("b1 b2");
    json_t *root = TRIAGE("--", GUEST("helpers"));
    expect_group(root, "heap overflow", "b1 b2");
    json_decref(root);
}

Test(grouping, an_overrun_frame_is_one_bug_however_far_it_is_overrun)
{
    static const char *const programs[] = {GUEST("helpers_plain"), GUEST("helpers"),
                                           GUEST("helpers_static")};
    write_inputs("oA25 oA33 oA41 oB200 OA25 OA33 OA60");
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        json_t *root = TRIAGE("--", programs[i]);
        json_t *bug = expect_group(root, "stack buffer overflow", "oA25 oA33 oA41 oB200");
        cr_expect_str_eq(text_of(bug, "severity"), "high");
        cr_expect_str_eq(text_of(culprit_of(bug), "function"), i ? "" : "overrun_by_callee");
        expect_group(root, "stack buffer overflow", "OA25 OA33 OA60");
        json_decref(root);
    }
}

Test(grouping, libc_is_not_blamed_however_the_program_is_started)
{
    char *script = format_string("#!/bin/sh\nexec '%s' \"$@\"\n", GUEST("helpers_static"));
    write_text("wrapper", script);
    free(script);
    cr_assert_eq(chmod("wrapper", S_IRWXU), 0);
    copy_file(GUEST("helpers"), "helpers");
    write_inputs("c C k K");
    json_t *roots[3] = {TRIAGE("--", GUEST("helpers_static")), TRIAGE("--", "./wrapper"),
                        TRIAGE("--", "/lib64/ld-linux-x86-64.so.2", "./helpers")};
    for (size_t i = 0; i < 3; i++) {
        expect_apart(roots[i], "null dereference", "cC");
        expect_apart(roots[i], "fatal signal", "kK");
        cr_expect(strstr(text_of(culprit_of(bug_at(roots[i], 0)), "module"), "helpers"));
        json_decref(roots[i]);
    }
}

Test(grouping, a_signal_that_a_static_program_gets_over_is_not_the_crash)
{
    write_inputs("a aJ l lJ");
    json_t *root = TRIAGE("--", GUEST("mishaps_static"));
    expect_group(root, "abort", "a aJ");
    expect_group(root, "null dereference", "l lJ");
    json_decref(root);
}
