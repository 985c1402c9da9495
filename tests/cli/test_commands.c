// What the commands say of a target that they cannot get on with.
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "system/command.h"

WORKSPACE_SUITE(commands);

static bool has_said(const struct job *job, const char *words)
{
    struct contents said = read_contents(job->err_path);
    bool found = strstr(said.bytes, words);
    free(said.bytes);
    return found;
}

Test(commands, a_slow_search_for_the_socket_is_told_of_and_goes_on)
{
    write_text("in", "x");
    write_text("ready", "");
    char *ready = realpath("ready", NULL);
    struct job job = job_start(&(struct command){
        .words = {TRUZZ_PT, "run", "-i", "in", "--", GUEST("late_server"), ready}});
    AWAIT(has_said(&job, "waiting to see whether"));
    write_text("ready", "yes");
    struct result result = job_finish(&job);
    cr_expect(strstr(result.out.bytes, "< hello"), "%s", result.out.bytes);
    expect_ending(result, 0, "a server on tcp:7002");
    free(ready);
}

Test(commands, bytes_refuses_an_input_that_is_not_read_or_that_hangs)
{
    write_text("in", "l");
    expect_ending(TRUZZ("bytes", "--fields", "-i", "in", "--", GUEST("ignores_input"), "@@"), 1,
                  "never read its input");
    expect_ending(TRUZZ("bytes", "--fields", "-i", "in", "--", GUEST("stalls"), "@@"), 1,
                  "in a deadlock");
    write_text("in", "b");
    expect_ending(TRUZZ("bytes", "-t", "50", "-i", "in", "--", GUEST("stalls"), "@@"), 1,
                  "stopped after 50 ms");
}

Test(commands, options_that_exclude_each_other_are_a_mistake_of_usage)
{
    expect_ending(TRUZZ("run", "-i", "in", "--port", "7000", "--", "cat", "@@"), 2,
                  "--port and @@");
    expect_ending(TRUZZ("run", "-i", "in", "--schedule", "2", "--heap-check", "all", "--", "cat"),
                  2, "cannot follow a schedule");
    expect_ending(TRUZZ("run", "-i", "in", "--trace", "afl", "--module", "a", "--", "cat"), 2,
                  "use --trace translate");
}

Test(commands, the_wait_for_the_entry_point_is_told_of)
{
    write_text("in", "x");
    struct job job = job_start(&(struct command){
        .words = {TRUZZ_PT, "run", "-i", "in", "--", GUEST("never_starts"), "@@"}});
    AWAIT(has_said(&job, "to reach its entry point"));
    kill(job.pid, SIGINT);
    expect_ending(job_finish(&job), KILLED_BY(SIGINT), "waiting up to 60 s");
}
