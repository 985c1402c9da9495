// Nothing in a campaign's folder loosens the sandbox.
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "support.h"

REPLAY_SUITE(stored_options);

#define TRIAGE TRUZZ_PT, "triage", "out", "--no-minimise"

Test(stored_options, apply_only_when_typed)
{
    write_text("outside/keep", "");
    char *outside = realpath("outside", NULL), *mark = format_string("%s/mark", outside);
    expect_success(RUN(CAMPAIGN, "--no-sandbox", "--allow-network", "--allow-write", "outside",
                       "-m", "none", "--", MOODY, "@@", mark));
    plant("default", "w");
    unlink(mark);

    char *listed =
        format_string("had: --no-sandbox --allow-network --allow-write %s -m none\n", outside);
    expect_ending(RUN(TRIAGE), 1, listed);
    expect_ending(TRUZZ("report", "out"), 1, listed);
    cr_expect_eq(count_files(mark), 0);
    struct result typed = RUN(TRIAGE, "--allow-write", "outside");
    expect_message(&typed, "had: --no-sandbox --allow-network -m none\n");
    expect_result(typed, 0, "1 distinct bug");
    free(listed);
    free(mark);
    free(outside);
}

Test(stored_options, a_typed_path_does_not_start_in_the_stored_directory)
{
    write_text("here/keep", "");
    char *mark = format_string("%s/mark", getcwd((char[4096]){0}, 4096));
    expect_success(RUN(CAMPAIGN, "--", MOODY, "@@", mark));
    plant("default", "w");
    expect_result(WITH("-C", "here", TRUZZ_PT, "triage", "../out", "--allow-write", "."), 1,
                  "did not come again");
    cr_expect_eq(count_files("mark"), 0);
    free(mark);
}

Test(stored_options, a_stored_input_file_is_never_written)
{
    cr_assert_eq(mkdir("place", 0700), 0);
    expect_success(RUN(CAMPAIGN, "-f", "place/fixed.x", "--", MOODY, "./place/fixed.x"));
    plant("default", "a");
    cr_assert_eq(rmdir("place"), 0);
    expect_one_bug(RUN(TRIAGE), KILLED_BY(SIGABRT));

    write_text("out/default/fuzzer_setup", "# command line:\ntruzz-pt -f fixed -- " MOODY "\n");
    expect_ending(RUN(TRIAGE), 1, "if you trust the folder, add -f /");
}

Test(stored_options, no_stored_library_joins_an_unconfined_target_that_was_typed)
{
    expect_success(WITH("AFL_PRELOAD=" PRELOADED, CAMPAIGN, "--", MOODY));
    plant("default", "p");
    struct result result = RUN(TRIAGE, "--no-sandbox", "--", MOODY);
    expect_message(&result, "put them in AFL_TARGET_ENV: LD_PRELOAD=");
    expect_result(result, 0, "comes again with this target");
}

Test(stored_options, a_stored_variable_is_only_text_to_the_shell)
{
    expect_success(RUN(CAMPAIGN, "--", MOODY));
    plant("default", "a");
    static const char *const records[] = {
        "truzz-pt environment 1\n'RANDOM=a[$(touch mark)]' '$(touch mark)_KEY=value' 'A;B=`id`'\n",
        "truzz-pt environment 1\n'-Stouch mark =1'\n"};
    for (size_t i = 0; i < COUNT_OF(records); i++) {
        write_text("out/default/environment", records[i]);
        expect_one_bug(RUN(TRIAGE), KILLED_BY(SIGABRT));
        cr_expect_eq(count_files("mark"), 0);
    }
}
