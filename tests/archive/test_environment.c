// The target is run again in the surroundings that the campaign gave it.
#include <signal.h>
#include <string.h>

#include "support.h"

REPLAY_SUITE(environment);

#define TRIAGE  TRUZZ_PT, "triage", "out", "--no-minimise"
#define ABORTED KILLED_BY(SIGABRT)

Test(environment, keeps_what_the_target_reads_and_nothing_else)
{
    expect_success(WITH(BAD_MOOD, "UNRELATED_QZ=private-matter", CAMPAIGN, "--", MOODY, "@@"));
    plant("default", "m");
    expect_one_bug(RUN(TRIAGE), ABORTED);
    expect_one_bug(RUN(TRIAGE, "--", MOODY), ABORTED);
    expect_one_bug(RUN(TRIAGE, "-m", "500"), ABORTED);
    expect_result(TRUZZ("report", "out"), 0, "abort at");
    expect_result(RUN("/bin/grep", "-rc", "private-matter", "out"), 1, "environment:0");
}

Test(environment, relative_libraries_are_found_from_any_directory)
{
    copy_file(PRELOADED, "lib/libneeded.so");
    expect_success(
        WITH("AFL_PRELOAD=lib/libneeded.so", "LD_LIBRARY_PATH=lib", CAMPAIGN, "--", MOODY, "@@"));
    plant("default", "p");
    plant("default", "d");
    write_text("elsewhere/file", "");
    struct result result = WITH("-C", "elsewhere", "LD_LIBRARY_PATH=/opt/from-a-profile", TRUZZ_PT,
                                "triage", "../out", "--no-minimise", "--", MOODY);
    expect_no_mention(&result, "No bug showed");
    expect_one_bug(result, ABORTED);
}

Test(environment, the_campaigns_locale_and_program_win)
{
    copy_file(MOODY, "bin/true");
    expect_success(WITH("LANG=xx_XX", "PATH=bin:/usr/bin", CAMPAIGN, "--", "true", "@@"));
    plant("default", "l");
    expect_one_bug(WITH("LANG=C", TRIAGE), ABORTED);
}

Test(environment, what_is_set_for_triage_wins)
{
    expect_success(WITH("AFL_TARGET_ENV=MOOD=good", "MOOD=other", CAMPAIGN, "--", MOODY, "@@"));
    plant("default", "o");
    plant("default", "m");
    expect_result(WITH("MOOD=other", TRIAGE), 1, "did not come again");
    expect_one_bug(WITH("AFL_TARGET_ENV=MOOD=other", TRIAGE), KILLED_BY(SIGILL));
    expect_one_bug(WITH(BAD_MOOD, TRIAGE), ABORTED);
}

Test(environment, only_the_target_gets_the_variables_of_a_heap_checked_line)
{
    expect_success(WITH("AFL_TARGET_ENV=MOOD=1", "AFL_PRELOAD=" PRELOADED, CAMPAIGN, "--", MOODY));
    plant("default", "h");
    struct result result = RUN(TRIAGE);
    expect_output(&result, "reproduce     AFL_TARGET_ENV='");
    expect_one_bug(result, ABORTED);
}

Test(environment, exits_that_were_crashes_still_are)
{
    expect_success(WITH("AFL_CRASH_EXITCODE=7", CAMPAIGN, "--", MOODY));
    expect_success(RUN(CAMPAIGN, "-S", "typed", "--crash-exit", "3,7", "--", MOODY));
    plant("default", "e");
    plant("typed", "e");
    struct result result = RUN(TRIAGE);
    expect_no_mention(&result, "No bug showed");
    expect_one_bug(result, 7);
}

Test(environment, each_instance_is_run_as_it_was_started)
{
    expect_success(WITH(BAD_MOOD, CAMPAIGN, "-S", "a", "--", MOODY, "@@"));
    expect_success(WITH("MOOD=other", CAMPAIGN, "-S", "b", "--", MOODY));
    plant("a", "m");
    plant("b", "o");
    plant("b", "a");
    plant("a", "a");
    expect_result(RUN(TRIAGE), 0, "2 distinct bugs in 4 inputs");
    struct result page = TRUZZ("report", "out");
    expect_no_mention(&page, "showed no bug");
    expect_result(page, 0, "in different ways");
}

Test(environment, reads_the_records_of_afl_and_of_the_first_release)
{
    write_text("out/a/cmdline", MOODY "\n@@\n");
    write_text("out/a/fuzzer_setup",
               "# environment variables:\nAFL_TARGET_ENV=A=1\n MOOD=other\nAFL_NO_UI=1\n"
               "# command line:\n'afl-fuzz' '-o' 'out' '--' 'moody' '@@'\n");
    plant("a", "o");
    expect_one_bug(RUN(TRIAGE), KILLED_BY(SIGILL));

    write_text("out/a/format", "truzz-pt campaign 1\n");
    write_text("out/a/fuzzer_setup", "# environment variables:\nAFL_TARGET_ENV=A=1\\x0aMOOD=other\n"
                                     "# command line:\n'truzz-pt' '--' '" MOODY "' '@@'\n");
    expect_one_bug(RUN(TRIAGE), KILLED_BY(SIGILL));
}

Test(environment, the_readme_gives_a_line_that_works)
{
    write_text("seed", "l");
    expect_success(WITH(BAD_MOOD, TRUZZ_PT, "-i", "seed", "-o", "out", "-s", "1", "-E", "3000",
                        "--", MOODY, "@@"));
    write_text("FILE", "m");
    copy_file(TRUZZ_PT, "bin/truzz-pt");
    expect_result(RUN("/bin/bash", "-c",
                      "PATH=$PWD/bin:$PATH; eval \"$(grep ' run -i' out/*/crashes/README.txt)\"; "
                      "echo $?"),
                  0, "134");
}

Test(environment, names_the_afl_variables_that_are_not_obeyed_once)
{
    struct result result = WITH("AFL_EXIT_ON_TIME=5", "AFL_USE_ASAN=1", "AFL_LD_VERBOSE=1",
                                "AFL_NO_UI=1", CAMPAIGN, "-j", "2", "--", MOODY);
    expect_status(&result, 0);
    expect_message(&result, "no such setting: AFL_EXIT_ON_TIME;");
    expect_message(&result, "builds a target: AFL_USE_ASAN\n");
    expect_message(&result, "run-time in the target: AFL_LD_VERBOSE\n");
    expect_no_mention(&result, "AFL_NO_UI");
    const char *first = strstr(result.err.bytes, "AFL_EXIT_ON_TIME");
    cr_expect(first && !strstr(first + 1, "AFL_EXIT_ON_TIME"));
    result_close(&result);
    expect_ending(WITH("AFL_TYPO=1", TRUZZ_PT, "edges", "-i", "seed", "--", MOODY), 0, "AFL_TYPO");
}
