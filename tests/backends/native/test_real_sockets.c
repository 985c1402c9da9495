// The commands that play a session over a real socket.
#include <signal.h>
#include <stdlib.h>

#include "abi/session.h"
#include "archive/support.h"

REPLAY_SUITE(real_sockets);

#define THEN         SESSION_SEPARATOR
#define SERVER       GUEST("talker"), "server", "stream", "0.0.0.0"
#define PADDED_CRASH "hello" THEN "login" THEN "some more" THEN "boom" THEN "late"
#define CRASH_TEXT   "< hi\n> login\n< got login\n> boom\n"

Test(real_sockets, run_prints_the_same_dialogue_natively_and_translated)
{
    const char *expected = "< hi\n> one\\r\\n\n< got one\\r\\n\n  bye\n";
    write_text("in", "one\r\n");
    expect_result(TRUZZ("run", "-i", "in", "--", SERVER), 0, expected);
    expect_result(TRUZZ("run", "--native", "--pcap", "out.pcap", "-i", "in", "--", SERVER), 0,
                  expected);
    cr_expect_eq(count_files("out.pcap"), 1);
}

Test(real_sockets, run_ends_by_the_signal_of_a_child)
{
    write_text("in", "login" THEN "boom");
    struct result result = TRUZZ("run", "--native", "-i", "in", "--", SERVER, "forks");
    expect_output(&result, CRASH_TEXT);
    expect_ending(result, KILLED_BY(SIGSEGV), "a child of the target crashes with signal 11");
}

Test(real_sockets, run_is_native_for_files_too)
{
    write_text("in", "words");
    expect_result(TRUZZ("run", "--native", "-i", "in", "--", "cat", "@@"), 0, "words");
    expect_result(
        RUN("/bin/sh", "-c", "echo piped | $0 run --native -i /dev/stdin -- cat @@", TRUZZ_PT), 0,
        "piped");
    expect_ending(TRUZZ("run", "--pcap", "out", "-i", "in", "--", "cat"), 1, "--pcap is for");
    expect_ending(TRUZZ("run", "--pcap", "in", "-i", "in", "--", SERVER), 2, "names the input");
    expect_ending(TRUZZ("run", "--native", "--heap-check", "all", "-i", "in", "--", "cat"), 2,
                  "drop one");
}

Test(real_sockets, tmin_leaves_the_messages_that_matter)
{
    write_text("in", PADDED_CRASH);
    expect_success(TRUZZ("tmin", "-i", "in", "-o", "small", "--", SERVER));
    struct contents small = read_contents("small");
    cr_expect_str_eq(small.bytes, "login" THEN "boom");
    free(small.bytes);
}

Test(real_sockets, triage_and_report_show_the_dialogue_and_keep_the_port)
{
    expect_success(RUN(CAMPAIGN, "--port", "tcp:700", "--", SERVER, "forks"));
    write_text("out/default/crashes/id:000000", PADDED_CRASH);
    struct result result = TRUZZ("triage", "out");
    expect_output(&result, "dialogue      < hi\n                > login\n");
    expect_output(&result, " --port tcp:700 -- ");
    expect_one_bug(result, KILLED_BY(SIGSEGV));
    expect_result(TRUZZ("report", "-o", "-", "out"), 0, "&gt; login\n&lt; got login\n");
}

Test(real_sockets, another_port_is_another_target)
{
    expect_success(RUN(CAMPAIGN, "--port", "tcp:700", "--", SERVER));
    expect_ending(RUN(CAMPAIGN, "--", SERVER), 0, "its arguments");
}

#define AFL_SERVER GUEST("afl_talker"), "server", "stream", "0.0.0.0"

Test(real_sockets, trace_afl_plays_sessions)
{
    require_program(GUEST("afl_talker"));
    write_text("in", "login");
    expect_result(TRUZZ("run", "--trace", "afl", "-i", "in", "--", AFL_SERVER), 0, "< got login");
    write_text("in", "login" THEN "boom");
    expect_result(TRUZZ("run", "--trace", "afl", "-i", "in", "--", AFL_SERVER), KILLED_BY(SIGSEGV),
                  CRASH_TEXT);
}
