// Workers, and AFL++ as a neighbour and as a predecessor.
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support.h"

WORKSPACE_SUITE(parallel);

#define SECRETS   "--", GUEST("secrets"), "@@"
#define AFL_FUZZ  "/usr/bin/afl-fuzz"
#define AFL_BUILD "--", "./secrets-afl", "@@"

static struct job start_two(pid_t workers[MAX_CHILDREN])
{
    write_text("seeds/seed", "plain");
    write_text("foreign/README.txt", "");
    struct job job = START("-j", "2", "-i", "seeds", "-o", "out", "-F", "foreign", SECRETS);
    AWAIT(count_files("out/*/state") == 2);
    cr_assert_eq(list_children(job.pid, workers, 0), 2);
    return job;
}

static void expect_family_to_end(const struct job *job, int signal, int status)
{
    pid_t family[MAX_CHILDREN];
    size_t count = list_children(job->pid, family, 0);
    for (size_t i = 0; i < count; i++)
        count = list_children(family[i], family, count);
    kill(job->pid, signal);
    expect_ending(job_finish(job), status, "");
    for (size_t i = 0; i < count; i++)
        AWAIT(!is_alive(family[i]));
}

Test(parallel, workers_share_their_finds_and_are_started_again)
{
    pid_t workers[MAX_CHILDREN];
    struct job job = start_two(workers);
    write_text("foreign/1", "marigold");
    AWAIT(count_files("out/default-2/queue/id:000001,sync:default,src:000001,+cov") == 1);

    kill(workers[0], SIGKILL);
    kill(workers[1], SIGTERM);
    AWAIT(!is_alive(workers[0]) && !is_alive(workers[1]));
    write_text("foreign/2", "WORMWOOD");
    AWAIT(count_files("out/default-2/queue/id:000002,sync:default,src:000002,+cov") == 1);
    cr_expect(file_mentions(job.err_path, "and is started again"));

    expect_family_to_end(&job, SIGINT, 0);
    cr_expect_eq(campaign_statistic("corpus_imported"), 2);
}

Test(parallel, a_killed_launcher_leaves_nothing_behind)
{
    pid_t workers[MAX_CHILDREN];
    struct job job = start_two(workers);
    expect_family_to_end(&job, SIGKILL, KILLED_BY(SIGKILL));
    expect_success(TRUZZ("-j", "3", "-i", "-", OPTIONS("3000"), SECRETS));
    cr_expect_eq(count_files("out/*/fuzzer_stats"), 3);
}

Test(parallel, one_crash_stops_all_workers)
{
    write_text("seeds/seed", "plain");
    write_text("foreign/crash", "thistle!");
    expect_ending(
        TRUZZ("-j", "2", "-i", "seeds", "-o", "out", "-F", "foreign", "--stop-on-crash", SECRETS),
        3, "default: first crash");
}

Test(parallel, mistakes_are_reported_once)
{
    struct result result = TRUZZ("-j", "auto", "-o", "out", "--", "./absent");
    const char *message = strstr(result.err.bytes, "./absent");
    cr_expect(message && !strstr(strchr(message, '\n'), "./absent"), "%s", result.err.bytes);
    expect_ending(result, 1, "");
    cr_expect_neq(access("out", F_OK), 0);
    expect_ending(TRUZZ("-j", "2", "-f", "file", SECRETS), 2, "overwrite each other");
    expect_ending(TRUZZ("-j", "0", SECRETS), 2, "auto, or a whole number");
    expect_ending(TRUZZ("-S", "../up", SECRETS), 2, "letters, digits");
    expect_ending(TRUZZ("-M", "a", "-S", "b", SECRETS), 2, "one name");
}

// Its seeds hold a secret that ours lack.
static void prepare_afl(void)
{
    static const char *const settings[] = {"AFL_NO_UI",
                                           "AFL_NO_AFFINITY",
                                           "AFL_SKIP_CPUFREQ",
                                           "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES",
                                           "AFL_IMPORT_FIRST",
                                           "AFL_DONT_OPTIMIZE",
                                           NULL};
    for (const char *const *name = settings; *name; name++)
        setenv(*name, "1", true);
    require_program(AFL_FUZZ);
    struct result built = RUN("/usr/bin/afl-clang-fast", SECRETS_SOURCE, "-o", "secrets-afl");
    if (built.status != 0)
        cr_skip_test("afl-clang-fast does not work here");
    result_close(&built);
    write_text("theirs/1", "plain");
    write_text("theirs/2", "marigold");
    write_text("ours/1", "plain");
    write_text("ours/2", "WORMWOOD");
}

Test(parallel, afl_and_we_exchange_inputs)
{
    prepare_afl();
    struct job job = START("-M", "truzz", "-i", "ours", "-o", "out", SECRETS);
    AWAIT(count_files("out/truzz/state") == 1);
    cr_expect_eq(count_files("out/truzz/is_main_node"), 1);
    expect_success(RUN(AFL_FUZZ, "-S", "afl", "-i", "theirs", OPTIONS("200"), AFL_BUILD));
    cr_expect_eq(count_files("out/afl/queue/id:*,sync:truzz,src:000001*"), 1);
    AWAIT(count_files("out/truzz/queue/id:000002,sync:afl,*") == 1);
    finish(&job);
    cr_expect_eq(count_files("out/truzz/is_main_node"), 0);

    expect_success(RUN(AFL_FUZZ, "-M", "afl", "-F", "out/truzz/queue", "-i", "theirs", "-o",
                       "other", "-E", "200", AFL_BUILD));
    cr_expect_eq(count_files("other/afl/queue/id:*,sync:*"), 1);
}

Test(parallel, a_campaign_of_afl_is_taken_over)
{
    prepare_afl();
    expect_success(RUN(AFL_FUZZ, "-i", "theirs", OPTIONS("300"), AFL_BUILD));
    double execs = campaign_statistic("execs_done");
    remember_findings();

    expect_ending(TRUZZ("-i", "ours", OPTIONS("300"), SECRETS), 0, "resuming the campaign");
    cr_expect_geq(campaign_statistic("execs_done"), execs + 300);
    cr_expect_eq(campaign_statistic("corpus_count"), 3);
    expect_numbered("out/default/queue");
    expect_findings_kept();
}
