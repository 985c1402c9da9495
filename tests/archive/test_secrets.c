// Secrets reach no target unasked, and no report at all.
#include <signal.h>
#include <stdlib.h>

#include "support.h"

REPLAY_SUITE(secrets);

#define SECRET "made-up-5f3a9c"

Test(secrets, are_withheld_and_named)
{
    write_text("request", "t");
    setenv("DEMO_TOKEN", SECRET, true);
    struct result result = TRUZZ("run", "-i", "request", "--", MOODY);
    expect_message(&result, "withheld from the target");
    expect_no_mention(&result, SECRET);
    expect_ending(result, 0, "DEMO_TOKEN");

    expect_success(RUN(CAMPAIGN, "--", MOODY));
    expect_result(RUN("/bin/grep", "-rc", SECRET, "out"), 1, "environment:0");
}

Test(secrets, one_that_was_given_is_used_again_but_never_shown)
{
    write_text("seed", "s");
    expect_success(WITH("AFL_TARGET_ENV=DEMO_TOKEN=" SECRET, TRUZZ_PT, "-i", "seed", "-o", "out",
                        "-s", "1", "-E", "3000", "--", MOODY, "@@", "--key=" SECRET));
    expect_result(RUN("/bin/grep", "-c", SECRET, "out/default/crashes/README.txt",
                      "out/default/fuzzer_stats", "out/default/environment"),
                  1, "README.txt:0");
    expect_success(RUN("/bin/rm", "-r", "out/default/crashes"));
    plant("default", "t");

    static const char *const commands[][3] = {{"triage", "--no-minimise"},
                                              {"triage", "--json", "--no-minimise"},
                                              {"triage", "--sarif", "--no-minimise"},
                                              {"report"},
                                              {"status"},
                                              {"status", "--json"}};
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        struct result result = TRUZZ(commands[i][0], "out", commands[i][1], commands[i][2]);
        expect_no_mention(&result, SECRET);
        expect_result(result, 0, "$DEMO_TOKEN");
    }

    struct result plain = TRUZZ("triage", "out", "--no-minimise");
    struct result confined = TRUZZ("triage", "out", "--no-minimise", "-m", "500");
    setenv("DEMO_TOKEN", SECRET, true);
    expect_one_bug(plain, KILLED_BY(SIGABRT));
    expect_one_bug(confined, KILLED_BY(SIGABRT));
}

Test(secrets, compare_shows_none_in_its_notes)
{
    write_text("seed", "s");
    struct result result = WITH("DEMO_TOKEN=" SECRET, TRUZZ_PT, "compare", "-i", "seed", "--timing",
                                "0", "--", MOODY, "@@", "--key=" SECRET);
    expect_no_mention(&result, SECRET);
    expect_result(result, 0, "$DEMO_TOKEN");
}

Test(secrets, a_folder_cannot_ask_for_the_readers)
{
    expect_success(RUN(CAMPAIGN, "--", MOODY));
    write_text("out/default/environment", "truzz-pt environment 1\n'DEMO_TOKEN=stand-in'\n");
    plant("default", "t");
    struct result result = WITH("DEMO_TOKEN=" SECRET, TRUZZ_PT, "triage", "out", "--no-minimise");
    expect_no_mention(&result, "DEMO_TOKEN is set here");
    expect_no_mention(&result, SECRET);
    expect_result(result, 0, "1 distinct bug");
}
