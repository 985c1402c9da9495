#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "system/command.h"

WORKSPACE_SUITE(minimise);

static void expect_contents(const char *path, const char *text)
{
    struct contents contents = read_contents(path);
    cr_expect_str_eq(contents.bytes, text);
    free(contents.bytes);
}

Test(minimise, tmin_keeps_the_cause_and_not_just_the_signal)
{
    static const char *const cases[][2] = {
        {"xxyyNaSaSaSazzzz", "N0"}, {"xxyySaNaNaNazzzz", "S0"}, {"xxyyUaOaOaOazzzz", "U0"}};
    for (size_t i = 0; i < 3; i++) {
        write_text("crash", cases[i][0]);
        expect_success(TRUZZ("tmin", "-i", "crash", "-o", "small", "--", GUEST("five_bugs"), "@@"));
        expect_contents("small", cases[i][1]);
        expect_contents("crash", cases[i][0]);
        unlink("small");
    }
}

Test(minimise, tmin_keeps_the_edges_of_a_healthy_input)
{
    write_text("healthy", "xxxxxxxxxxxxxxxxxxxxxxxx");
    expect_success(TRUZZ("tmin", "-i", "healthy", "-o", "classes", "--", GUEST("five_bugs")));
    expect_success(
        TRUZZ("tmin", "-i", "healthy", "-o", "edges", "--edges-only", "--", GUEST("five_bugs")));
    struct contents classes = read_contents("classes"), edges = read_contents("edges");
    cr_expect(classes.size >= 16 && classes.size <= 18, "%s", classes.bytes); // 8 turns of its loop
    cr_expect(edges.size >= 2 && edges.size <= 4, "%s", edges.bytes);
    cr_expect_eq(strspn(classes.bytes, "0"), classes.size);
    free(classes.bytes);
    free(edges.bytes);
}

Test(minimise, tmin_keeps_a_hang_and_the_best_so_far)
{
    write_text("slow", "hxxx");
    expect_success(TRUZZ("tmin", "-i", "slow", "-o", "small", "-H", "--", GUEST("mishaps")));
    expect_contents("small", "h");

    struct job job =
        job_start(&(struct command){.words = {TRUZZ_PT, "tmin", "-i", "slow", "-o", "cut", "-t",
                                              "600000", "--", GUEST("mishaps")}});
    AWAIT(count_files("cut"));
    kill(job.pid, SIGINT);
    struct result result = job_finish(&job);
    expect_status(&result, KILLED_BY(SIGINT));
    expect_contents("cut", "hxxx");
    result_close(&result);
}

Test(minimise, nothing_is_overwritten)
{
    write_text("in/a", "Na");
    write_text("taken/b", "mine");
    const char *target = GUEST("five_bugs");
    expect_ending(TRUZZ("tmin", "-i", "in/a", "-o", "in/../in/a", "--", target), 1, "the input");
    expect_ending(TRUZZ("tmin", "-i", "in/a", "-o", "taken/b", "--", target), 1, "exists");
    expect_ending(TRUZZ("tmin", "-i", "in/a", "-o", "new", "-H", "--", target), 1, "drop -H");
    expect_ending(TRUZZ("cmin", "-i", "in", "-o", "in/out", "--", target), 1, "within the input");
    expect_ending(TRUZZ("cmin", "-i", "in", "-o", "taken", "--", target), 1, "not empty");
    expect_ending(TRUZZ("cmin", "-i", "in", "-o", "new", "--", target), 1, "-C");
    expect_contents("in/a", "Na");
    expect_contents("taken/b", "mine");
    cr_expect_eq(count_files("in/*") + count_files("new"), 1);
}

Test(minimise, cmin_keeps_the_smallest_of_each_behaviour)
{
    write_text("in/long", "xxx");
    write_text("in/one/seed", "yy");
    write_text("in/two/seed", "Oa");
    write_text("in/twin", "Obx");
    write_text("in/crash", "Na");
    expect_success(TRUZZ("cmin", "-i", "in", "-o", "out", "--", GUEST("five_bugs"), "@@"));
    cr_expect_eq(count_files("out/*"), 2);
    expect_contents("out/seed", "yy");
    expect_contents("out/2-seed", "Oa");

    expect_success(TRUZZ("cmin", "-i", "in", "-o", "bad", "-C", "--", GUEST("five_bugs"), "@@"));
    cr_expect_eq(count_files("bad/*"), 2);
    expect_contents("bad/crash", "Na");
    expect_contents("bad/seed", "Oa"); // only the heap checker sees that
    cr_expect_eq(count_files("in/*"), 5);
}

Test(minimise, cmin_keeps_a_crash_that_needs_its_schedule)
{
#define RACES "--", GUEST("races"), "@@", "pointer"
    write_text("in/seed", "r");
    expect_ending(
        TRUZZ("-i", "in", "-o", "out", "-s", "1", "-E", "3000000", "--stop-on-crash", RACES), 3,
        "order of the threads");
    expect_success(TRUZZ("cmin", "-i", "out", "-o", "bad", "-C", RACES));
    cr_expect_eq(count_files("bad/id:*,sched:*"), 1);
}

Test(minimise, cmin_keeps_and_counts_a_file_that_it_cannot_follow)
{
    write_text("in/plain", "xx");
    write_text("in/threaded", "xTx");
    struct result result =
        TRUZZ("cmin", "-i", "in", "-o", "out", "--trace", "pt-soft", "--", GUEST("mishaps"));
    expect_status(&result, 0);
    expect_message(&result, "in/threaded is kept");
    expect_message(&result, "kept 2 of 2 files (5 bytes)");
    result_close(&result);
}
