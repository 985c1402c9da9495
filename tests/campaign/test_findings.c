// Findings that a campaign must not lose, hide or misfile.
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support.h"

WORKSPACE_SUITE(findings);

#define CRASHES         "out/default/crashes/id:*"
#define HIDDEN(mode)    "--", GUEST("hidden_bugs"), "@@", mode
#define UNTIL_CRASH(in) "-i", in, "-o", "out", "-E", "3000000", "--stop-on-crash"

enum {
    BUG_FOUND = 3
};

Test(findings, seeds_that_crash_or_hang_are_saved_once)
{
    write_text("seeds/fine", "fine");
    write_text("seeds/fatal", "C");
    write_text("seeds/endless", "H");
    for (int run = 0; run < 2; run++) {
        expect_ending(TRUZZ("-i", "seeds", OPTIONS("1"), "-t", "1000", "--reset", "fork", "--",
                            GUEST("fragile"), "@@", "hang"),
                      0, "1 distinct");
        cr_expect_eq(count_files(CRASHES "orig:fatal"), 1);
        cr_expect_eq(count_files("out/default/hangs/id:*orig:endless"), 1);
    }
}

Test(findings, a_crashing_seed_is_kept_though_there_is_nothing_to_fuzz)
{
    write_text("seeds/fatal", "C");
    expect_ending(TRUZZ("-i", "seeds", OPTIONS("1"), "--", GUEST("fragile"), "@@"), 1,
                  "no usable seed");
    struct result triage = TRUZZ("triage", "out");
    cr_expect_not_null(strstr(triage.out.bytes, "1 distinct bug"), "%s", triage.out.bytes);
    expect_success(triage);
}

Test(findings, chosen_exit_statuses_are_crashes_under_each_back_end)
{
    static const char *const back_ends[] = {"translate", "pt-soft"};
    write_text("seeds/seed", "plain");
    for (size_t i = 0; i < 2; i++) {
        expect_success(RUN("/bin/rm", "-rf", "out"));
        expect_ending(TRUZZ(UNTIL_CRASH("seeds"), "--trace", back_ends[i], "--crash-exit", "9,70",
                            HIDDEN("status")),
                      BUG_FOUND, "by exit status 70");
        cr_expect_eq(count_files(CRASHES ",exit:70,*"), 1);

        expect_success(RUN("/bin/rm", "-rf", "out"));
        expect_ending(RUN("/usr/bin/env", "AFL_CRASH_EXITCODE=70", TRUZZ_PT, UNTIL_CRASH("seeds"),
                          "--trace", back_ends[i], HIDDEN("status")),
                      BUG_FOUND, "by exit status 70");
    }
}

Test(findings, a_stop_waits_for_the_native_run)
{
    write_text("seeds/1", "plain");
    write_text("seeds/2", "X");
    write_text("runs", "");
    char *runs = realpath("runs", NULL);
    struct job job = START("-i", "seeds", "-o", "out", "--reset", "fork", "-e", "x", "--sidecars",
                           "seeds", "--allow-write", runs, HIDDEN("slow crash"), runs);
    AWAIT(file_mentions("runs", ".."));
    finish(&job);
    cr_expect_eq(count_files(CRASHES), 1);
    cr_expect_eq(count_files("out/default/unconfirmed/*"), 0);
    free(runs);
}

Test(findings, a_path_that_waits_is_fuzzed)
{
    write_text("seeds/seed", "eight bytes");
    expect_ending(TRUZZ(UNTIL_CRASH("seeds"), HIDDEN("wait")), BUG_FOUND, "first crash");
}

Test(findings, a_path_that_computes_for_long_is_fuzzed)
{
    write_text("seeds/seed", "eight bytes");
    expect_ending(TRUZZ(UNTIL_CRASH("seeds"), HIDDEN("loop")), BUG_FOUND, "first crash");
}

// The crash is not saved again, and the command that triage gives repeats it.
static void expect_crash_repeats(const char *mode)
{
    expect_ending(TRUZZ("-i", "-", "-o", "out", "-E", "1", "--stop-on-crash", HIDDEN(mode)),
                  BUG_FOUND, "is saved in");
    cr_expect_eq(count_files(CRASHES), 1);

    struct result triage = TRUZZ("triage", "out");
    char *command = strstr(triage.out.bytes, "reproduce ");
    cr_assert_not_null(command, "%s", triage.out.bytes);
    command[strcspn(command, "\n")] = '\0';
    expect_ending(RUN("/bin/sh", "-c", command + strlen("reproduce ")), KILLED_BY(SIGABRT), "");
    expect_success(triage);
}

Test(findings, cmin_keeps_extensions_and_sidecars)
{
    write_text("seeds/a.dat", "plain");
    write_text("seeds/a.idx", "2");
    write_text("seeds/settings", "any");
    expect_success(TRUZZ("cmin", "-i", "seeds/a.dat", "-o", "small", HIDDEN("sidecars")));
    cr_expect(file_holds("small/a.idx", "2") && file_holds("small/settings", "any"));

    write_text("mixed/a.one", "U\x1e\xed^");
    write_text("mixed/b.one", "plain");
    write_text("mixed/c.two", "U\x1e\xed^");
    expect_success(TRUZZ("cmin", "-C", "-i", "mixed", "-o", "fatal", HIDDEN("extension")));
    cr_expect_eq(count_files("fatal/*"), 1);
    cr_expect_eq(count_files("fatal/c.two"), 1);
}

Test(findings, each_seed_keeps_its_extension)
{
    write_text("seeds/a.one", "the same");
    write_text("seeds/b.one", "the same");
    write_text("seeds/c.two", "the same");
    expect_ending(TRUZZ(UNTIL_CRASH("seeds"), HIDDEN("extension")), BUG_FOUND, "first crash");
    cr_expect_eq(count_files(CRASHES ",ext:two,*.two"), 1);
    cr_expect_eq(count_files("out/default/queue/*orig:a.one"), 1);
    cr_expect_eq(count_files("out/default/queue/*orig:c.two"), 1);
    expect_crash_repeats("extension");
}

Test(findings, each_seed_has_its_own_sidecars)
{
    write_text("seeds/a.dat", "the same");
    write_text("seeds/a.idx", "1");
    write_text("seeds/b.dat", "the same");
    write_text("seeds/b.idx", "2");
    write_text("seeds/settings", "any");
    expect_ending(TRUZZ(UNTIL_CRASH("seeds"), HIDDEN("sidecars")), BUG_FOUND, "first crash");
    expect_success(RUN("/bin/rm", "-r", "seeds"));
    expect_crash_repeats("sidecars");

    glob_t crashes = find_files(CRASHES);
    expect_ending(TRUZZ("run", "-i", crashes.gl_pathv[0], HIDDEN("sidecars")), KILLED_BY(SIGABRT),
                  "");
    globfree(&crashes);
}

static void expect_change_noticed(const char *tool, const char *words)
{
    copy_file(GUEST("fragile_fixed"), "target");
    copy_file(GUEST("hidden_bugs"), "other");
    write_text("seeds/seed", "plain");
    struct job job = START("-i", "seeds", "-o", "out", "--", "./target", "@@");
    AWAIT(file_mentions(job.err_path, "fuzzing with"));
    expect_success(RUN(tool, "other", "target"));
    expect_ending(job_finish(&job), 1, words);
    cr_expect_eq(count_files(CRASHES) + count_files("out/default/unconfirmed/*"), 0);
}

Test(findings, a_campaign_stops_when_its_target_is_overwritten)
{
    expect_change_noticed("/bin/cp", "/target was overwritten");
}

Test(findings, a_campaign_stops_when_its_target_is_replaced)
{
    expect_change_noticed("/bin/mv", "/target was replaced");
}
