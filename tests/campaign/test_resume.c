// Campaigns that are carried on, and those that stop at a crash.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "support.h"

WORKSPACE_SUITE(resume);

#define FRAGILE "--", GUEST("fragile"), "@@"

static void begin(void)
{
    write_text("seeds/seed.txt", "Anything");
    expect_success(TRUZZ("-i", "seeds", OPTIONS("5000"), FRAGILE));
    cr_assert_eq(count_files("out/default/crashes/id:*"), 1);
    remember_findings();
}

Test(resume, the_figures_carry_on)
{
    static const char *const keys[] = {
        "corpus_count",   "corpus_found", "edges_found",   "saved_crashes",
        "max_depth",      "last_find",    "last_crash",    "corpus_analysed",
        "bytes_analysed", "cycles_done",  "total_crashes", "bytes_protected",
    };
    begin();
    double before[COUNT_OF(keys)], execs = campaign_statistic("execs_done");
    double pending = campaign_statistic("pending_total");
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        before[i] = campaign_statistic(keys[i]);
    cr_assert_gt(campaign_statistic("corpus_analysed"), 0);
    cr_assert_lt(pending, campaign_statistic("corpus_count"));

    // Running the seed again uses up -E, so nothing is fuzzed.
    expect_ending(TRUZZ("-i", "seeds", OPTIONS("1"), FRAGILE), 0, "resuming the campaign");
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        cr_expect_eq(campaign_statistic(keys[i]), before[i], "%s has changed", keys[i]);
    cr_expect_eq(campaign_statistic("pending_total"), pending);
    cr_expect_eq(campaign_statistic("execs_done"), execs + 2);
    expect_success(RUN("/usr/bin/cmp", "before/default/state", "out/default/state"));

    struct contents old = read_contents("before/default/plot_data");
    struct contents plot = read_contents("out/default/plot_data");
    cr_expect(plot.size > old.size && memcmp(plot.bytes, old.bytes, old.size) == 0);
    cr_expect_null(strchr(plot.bytes + 1, '#'));
    free(plot.bytes);
    free(old.bytes);
}

Test(resume, limits_count_for_this_run_and_no_fault_is_saved_twice)
{
    write_text("seeds/seed.txt", "Idle");
    expect_success(TRUZZ("-i", "seeds", OPTIONS("3000"), "-t", "30", FRAGILE, "hang"));
    cr_assert(campaign_statistic("saved_crashes") == 1 && campaign_statistic("saved_hangs") == 1);
    double execs = campaign_statistic("execs_done");
    remember_findings();

    write_text("more/1", "Crash");
    write_text("more/2", "Hang");
    expect_success(TRUZZ("-i", "-", "-F", "more", OPTIONS("3000"), "-t", "30", FRAGILE, "hang"));
    cr_expect_geq(campaign_statistic("execs_done"), execs + 3000);
    cr_expect(count_files("out/default/crashes/id:*") == 1 &&
              count_files("out/default/hangs/*") == 1);
    cr_expect_eq(count_files("out/default/queue/*.txt"), count_files("out/default/queue/*"));
    expect_findings_kept();
}

Test(resume, new_entries_follow_the_highest_id_when_files_were_deleted)
{
    write_text("seeds/1", "plain");
    write_text("seeds/2", "marigold");
    expect_success(TRUZZ("-i", "seeds", OPTIONS("1"), "--", GUEST("secrets")));
    cr_assert_eq(unlink("out/default/queue/id:000000,time:0,execs:0,orig:1"), 0);
    write_text("seeds/3", "WORMWOOD");
    cr_assert_eq(unlink("seeds/1"), 0);
    expect_success(TRUZZ("-i", "seeds", OPTIONS("1"), "--", GUEST("secrets")));
    cr_expect(file_holds("out/default/queue/id:000001,time:0,execs:0,orig:2", "marigold"));
    cr_expect(file_holds("out/default/queue/id:000002,time:0,execs:0,orig:3", "WORMWOOD"));
}

Test(resume, the_seeds_may_be_gone)
{
    write_text("seeds/seed", "plain");
    expect_success(TRUZZ("-i", "seeds", OPTIONS("1"), "--", GUEST("secrets")));
    cr_assert_eq(rename("seeds", "elsewhere"), 0);
    expect_ending(TRUZZ("-i", "seeds", OPTIONS("100"), "--", GUEST("secrets")), 0, "queue alone");
    cr_expect_geq(campaign_statistic("execs_done"), 100);
}

Test(resume, without_seeds_the_finds_give_the_extension)
{
    write_text("seeds/seed.txt", "Anything");
    expect_success(TRUZZ("-i", "seeds", OPTIONS("1"), FRAGILE));
    write_text("out/default/queue/id:000001,src:000000,time:1,execs:1,op:havoc,rep:2.txt", "Any");
    expect_success(TRUZZ(OPTIONS("3000"), FRAGILE));
    cr_expect_gt(count_files("out/default/queue/*"), 2);
    cr_expect_eq(count_files("out/default/queue/*.txt"), count_files("out/default/queue/*"));
}

Test(resume, a_damaged_state_is_rebuilt_from_the_queue)
{
    begin();
    double edges = campaign_statistic("edges_found");
    cr_assert_eq(truncate("out/default/state", 100), 0);
    write_text("out/default/fuzzer_stats", "\xff\n: :\nexecs_done : -1");
    write_text("out/default/format", "");
    expect_ending(TRUZZ("-i", "-", OPTIONS("100"), FRAGILE), 0, "rebuilt from the queue");
    cr_expect_eq(campaign_statistic("edges_found"), edges);
    cr_expect_eq(campaign_statistic("saved_crashes"), 1);
    expect_findings_kept();
}

Test(resume, a_campaign_without_a_checkpoint_stays_whole)
{
    expect_success(RUN("/bin/cp", "-r", FIRST_CAMPAIGN, "out"));
    double execs = campaign_statistic("execs_done");
    double entries = campaign_statistic("corpus_count");
    remember_findings();
    expect_success(TRUZZ("-i", "-", OPTIONS("3000"), FRAGILE));
    cr_expect_geq(campaign_statistic("execs_done"), execs + 3000);
    cr_expect_geq(campaign_statistic("corpus_count"), entries);
    cr_expect(file_mentions("out/default/fuzzer_stats", "start_time        : 1798189167\n"));
    cr_expect_eq(count_files("out/default/crashes/id:*"), 1);
    expect_numbered("out/default/queue");
    expect_findings_kept();
}

Test(resume, a_changed_target_is_measured_again)
{
    write_text("seeds/1", "Anything");
    write_text("seeds/2", "Comfortable");
    copy_file(GUEST("fragile_fixed"), "program");
    expect_success(TRUZZ("-i", "seeds", OPTIONS("300"), "--", "./program", "@@"));
    remember_findings();

    copy_file(GUEST("fragile_fixed"), "moved");
    struct result same = TRUZZ("-i", "-", OPTIONS("1"), "--", "./moved", "@@");
    cr_expect_null(strstr(same.err.bytes, "has changed"), "%s", same.err.bytes);
    expect_success(same);
    expect_ending(TRUZZ("-i", "-", OPTIONS("1"), "--", "./program", "@@", "more"), 0,
                  "has changed (its arguments)");

    copy_file(GUEST("fragile"), "program");
    expect_ending(TRUZZ("-i", "-", OPTIONS("1"), "--", "./program", "@@", "more"), 0,
                  "has changed (program");
    cr_expect_eq(count_files("out/default/crashes/id:000000,sig:11,*orig:2"), 1);
    cr_expect_eq(campaign_statistic("distinct_bugs"), 1);
    expect_findings_kept();
}

Test(resume, a_changed_library_is_noticed)
{
    write_text("seeds/seed", "abc");
    copy_file(GUEST("uses_library"), "program");
    copy_file(GUEST("libshared.so.1"), "libshared.so.1");
    expect_success(TRUZZ("-i", "seeds", OPTIONS("1"), "--", "./program", "@@"));
    copy_file(GUEST("libplugin.so"), "libshared.so.1");
    expect_ending(TRUZZ("-i", "seeds", OPTIONS("1"), "--", "./program", "@@"), 0,
                  "has changed (libshared.so.1");
}

Test(resume, a_mistaken_command_changes_nothing)
{
    begin();
    expect_ending(TRUZZ("-i", "-", OPTIONS("1"), "--", GUEST("ignores_input")), 1, "never read");
    expect_ending(TRUZZ("-i", "seeds", OPTIONS("1"), "--", GUEST("basic_pie")), 1,
                  "holds a campaign on");
    expect_ending(TRUZZ("-i", "-", "-o", "absent", FRAGILE), 1, "no campaign to resume");
    expect_success(RUN("/usr/bin/diff", "-r", "before", "out"));
    cr_expect_neq(access("absent", F_OK), 0);

    write_text("out/default/format", "truzz-pt campaign 2\n");
    expect_ending(TRUZZ(OPTIONS("1"), FRAGILE), 1, "a later version");
    write_text("mine/default/notes", "mine");
    expect_ending(TRUZZ("-o", "mine", FRAGILE), 1, "holds files but no campaign");
    cr_expect_eq(count_files("mine/default/*"), 1);
}

Test(resume, a_campaign_among_its_seeds_does_not_feed_on_itself)
{
    write_text("seeds/seed", "Anything");
    for (int round = 0; round < 2; round++)
        expect_success(
            TRUZZ("-i", "seeds", "-o", "seeds/out", "-E", "1", "--", GUEST("basic_pie")));
    cr_expect_eq(count_files("seeds/out/default/queue/*orig:*"), 1);
}

Test(resume, every_host_can_resume)
{
    static const char *const hosts[] = {"afl",         "aflfast", "mopt",
                                        "fuzzfactory", "neuzz",   "greyone"};
    write_text("seeds/seed", "Anything");
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        expect_success(TRUZZ("-i", "seeds", OPTIONS("1500"), "--host", hosts[i], FRAGILE));
        expect_findings_kept();
        remember_findings();
    }
    expect_numbered("out/default/queue");
}

Test(resume, a_saved_crash_is_run_however_short_the_time)
{
    write_text("out/default/queue/id:000000,orig:plain", "Anything");
    write_text("out/default/queue/id:000001,orig:slow", "Hang");
    write_text("out/default/crashes/id:000000,sig:11", "Crash");
    expect_ending(
        TRUZZ("-i", "-", "-o", "out", "-t", "50", "-V", "1", "--stop-on-crash", FRAGILE, "hang"), 3,
        "crashes the target");
}

Test(resume, stopping_at_a_crash_has_its_own_status)
{
    write_text("seeds/seed", "Anything");
    expect_ending(TRUZZ("-i", "seeds", "-o", "out", "--stop-on-crash", FRAGILE), 3, "first crash");
    cr_expect_eq(count_files("out/default/crashes/id:*"), 1);
    expect_ending(TRUZZ("-i", "seeds", "-o", "out", "--stop-on-crash", FRAGILE), 3,
                  "crashes the target");
    copy_file(GUEST("fragile_fixed"), "fragile");
    expect_success(
        TRUZZ("-i", "seeds", OPTIONS("500"), "--stop-on-crash", "--", "./fragile", "@@"));

    write_text("bad/seed", "Crash");
    expect_ending(TRUZZ("-i", "bad", "-o", "seed", "--stop-on-crash", FRAGILE), 3, "first crash");
    cr_expect_eq(count_files("seed/default/crashes/id:*"), 1);

    setenv("AFL_BENCH_UNTIL_CRASH", "1", true);
    expect_ending(TRUZZ("-i", "seeds", "-o", "afl", FRAGILE), 0, "first crash");
}
