// Kills, full disks, vanished folders and dead fork servers.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/random.h"
#include "support.h"

WORKSPACE_SUITE(accidents);

#define SECRETS "--", GUEST("secrets"), "@@"

static struct job start_on_secrets(void)
{
    write_text("seeds/seed", "plain");
    write_text("foreign/README.txt", "");
    struct job job = START("-i", "seeds", "-o", "out", "-F", "foreign", "--stop-on-crash", SECRETS);
    AWAIT(file_mentions(job.err_path, "fuzzing with"));
    return job;
}

// `bench/run soak kills` is the long version.
Test(accidents, kills_at_random_moments_lose_nothing)
{
    enum {
        KILLS = 12,
        LONGEST_LIFE_MICROS = 250 * 1000,
    };
    require_program(READELF);
    copy_file(SMALL_OBJECT, "seeds/small.o");
    write_text("out/.keep", "");
    struct random random = {1};
    for (int i = 0; i < KILLS; i++) {
        struct job job = START("-i", "seeds", "-o", "out", "-s", "1", "--", READELF, "-h", "@@");
        usleep(random_below(&random, LONGEST_LIFE_MICROS));
        kill(job.pid, SIGKILL);
        expect_ending(job_finish(&job), KILLED_BY(SIGKILL), "");
        expect_findings_kept();
        expect_numbered("out/default/queue");
        remember_findings();
    }
    struct result last = TRUZZ("-i", "seeds", OPTIONS("100"), "--", READELF, "-h", "@@");
    cr_expect_null(strstr(last.err.bytes, "damaged"), "%s", last.err.bytes);
    expect_success(last);
    cr_expect_eq((size_t)campaign_statistic("corpus_count"), count_files("out/default/queue/*"));
    expect_findings_kept();
}

Test(accidents, a_full_disk_ends_the_campaign_and_room_lets_it_go_on)
{
    static const char script[] =
        "mount -t tmpfs -o size=96k none disk || exit 77\n"
        "\"$@\" -E 100000 -- $TARGET @@ 2>full.log; [ $? = 1 ] || exit 10\n"
        "cp -a disk/out before && mount -o remount,size=4m disk || exit 11\n"
        "\"$@\" -E 1000 -- $TARGET @@ && cp -a disk/out out";
    require_program("/usr/bin/unshare");
    write_text("seeds/seed", "abcdefg");
    write_text("disk/.keep", "");
    setenv("TARGET", GUEST("switch_table"), true);
    struct result result = RUN("/usr/bin/unshare", "-Urm", "/bin/sh", "-c", script, "sh", TRUZZ_PT,
                               "-i", "seeds", "-o", "disk/out", "-s", "1");
    if (access("full.log", F_OK) != 0)
        cr_skip_test("a tmpfs cannot be mounted here: %s", result.err.bytes);
    expect_success(result);

    cr_expect(file_mentions("full.log", "No space left on device; what was saved is whole"));
    cr_expect_gt(count_files("before/default/queue/*"), 1);
    expect_numbered("before/default/queue");
    expect_numbered("out/default/queue");
    expect_findings_kept();
}

Test(accidents, a_vanished_folder_ends_the_campaign_and_spares_the_crash)
{
    write_text("rescue/.keep", "");
    char *rescue = realpath("rescue", NULL);
    setenv("TMPDIR", rescue, true);
    free(rescue);
    struct job job = start_on_secrets();

    // Stopped, it cannot notice before it has the crash.
    kill(job.pid, SIGSTOP);
    expect_success(RUN("/bin/rm", "-r", "out"));
    write_text("foreign/crash", "thistle!");
    kill(job.pid, SIGCONT);
    struct result result = job_finish(&job);
    bool had_crash = strstr(result.err.bytes, "/crashes");
    expect_ending(result, 1, "the folder has been removed");

    glob_t rescued = find_files("rescue/truzz-crash.*");
    cr_expect(!had_crash || (rescued.gl_pathc == 1 && file_holds(rescued.gl_pathv[0], "thistle!")));
    globfree(&rescued);
    cr_expect_neq(access("out", F_OK), 0);
}

Test(accidents, dead_fork_servers_are_replaced)
{
    struct job job = start_on_secrets();
    pid_t supervisors[MAX_CHILDREN], servers[MAX_CHILDREN];
    size_t supervisor_count = list_children(job.pid, supervisors, 0), server_count = 0;
    for (size_t i = 0; i < supervisor_count; i++)
        server_count = list_children(supervisors[i], servers, server_count);
    cr_assert_gt(server_count, 0);
    for (size_t i = 0; i < server_count; i++)
        kill(servers[i], SIGKILL);

    for (size_t i = 0; i < server_count; i++)
        AWAIT(!is_alive(servers[i]));
    write_text("foreign/crash", "thistle!");
    expect_ending(job_finish(&job), 3, "first crash");
}

Test(accidents, a_second_fuzzer_on_the_instance_is_refused)
{
    struct job job = start_on_secrets();
    expect_ending(TRUZZ("-i", "seeds", "-o", "out", "-j", "2", SECRETS), 1,
                  "another fuzzer is running in out/default");
    cr_expect_eq(count_files("out/*"), 1);
    finish(&job);
}
