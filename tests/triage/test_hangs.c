// Hangs are grouped by their loop or their wait.
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "bugs.h"

WORKSPACE_SUITE(hangs);

static void write_hangs(const char *names)
{
    write_inputs(names);
    cr_assert_eq(rename("in", "hangs"), 0);
}

#define HANGS(...) parse(TRUZZ("triage", "hangs", "--json", "-t", "150", __VA_ARGS__))

static void expect_culprit(const json_t *bug, const char *function)
{
    cr_expect_str_eq(text_of(culprit_of(bug), "function"), function);
    cr_expect(json_is_false(json_object_get(bug, "flaky")), "%s", function);
}

Test(hangs, a_loop_is_one_hang_wherever_its_time_goes)
{
    write_hangs("a0 a1 a2 aC aT b rx rz x");
    json_t *root = HANGS("--no-minimise", "--", GUEST("stalls"), "@@");
    expect_culprit(expect_group(root, "hang", "a0 a1 a2 aC aT"), "parse");
    expect_culprit(expect_group(root, "hang", "b"), "parse");
    expect_culprit(expect_group(root, "hang", "rx rz"), "explode");
    cr_expect_eq(count_of(root, "bugs"), 0);
    cr_expect_eq(count_of(root, "not_reproduced"), 1);
    json_decref(root);
}

Test(hangs, waits_and_deadlocks_are_told_apart)
{
    write_hangs("d dT l lT w wT");
    json_t *root = HANGS("--no-minimise", "--", GUEST("stalls"), "@@");
    const json_t *bug = expect_group(root, "hang", "w wT");
    expect_culprit(bug, "wait_for_nobody");
    cr_expect(strstr(text_of(bug, "detail"), "system call read"), "%s", text_of(bug, "detail"));
    expect_culprit(expect_group(root, "deadlock", "l lT"), "lock_twice");
    cr_expect_gt(count_of(expect_group(root, "deadlock", "d dT"), "other_thread"), 0);
    json_decref(root);
}

Test(hangs, a_campaigns_hangs_are_minimised_and_get_core_files)
{
    write_text("seeds/fine", "x");
    write_text("seeds/loop", "xyb");
    write_text("seeds/locks", "dxy");
    expect_success(
        TRUZZ("-i", "seeds", "-o", "out", "-E", "1", "-t", "150", "--", GUEST("stalls"), "@@"));
    json_t *root = parse(TRUZZ("triage", "out", "--json", "-t", "150"));
    const json_t *hangs = json_object_get(root, "hangs");
    cr_assert_eq(json_array_size(hangs), 2);
    const json_t *loop = json_array_get(hangs, 0), *locks = json_array_get(hangs, 1);
    cr_expect(file_holds(text_of(loop, "reproducer"), "b"));
    cr_expect(file_holds(text_of(locks, "reproducer"), "d"));
    EXPECT_IN_GDB(loop, "-ex bt", "#0  parse (", " in main (");
    EXPECT_IN_GDB(locks, "-ex 'thread apply all bt'", " in lock_upwards (", " in lock_downwards (");
    expect_ending(RUN("/bin/sh", "-c", text_of(locks, "command")), 1, "deadlock");
    json_decref(root);

    root = parse(TRUZZ("triage", "out", "--json", "--no-hangs"));
    cr_expect_eq(count_of(root, "hangs") + count_of(root, "not_reproduced"), 0);
    json_decref(root);
}

Test(hangs, a_stripped_static_server_hangs_in_a_session)
{
    write_hangs("a0 a1 l");
    json_t *root = HANGS("--no-minimise", "--", GUEST("stalls_static"), "serve", "7001");
    cr_expect_gt(count_of(expect_group(root, "hang", "a0 a1"), "backtrace"), 2);
    cr_expect_gt(count_of(expect_group(root, "deadlock", "l"), "backtrace"), 2);
    json_decref(root);
}
