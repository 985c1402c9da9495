#include <criterion/criterion.h>

#include "fixture.h"
#include "fuzz/pace.h"

// Does what the input's first letter says, or covers ten times as many edges as its first digit.
static void obedient(struct trial *trial)
{
    uint8_t order = trial->data[0];
    cover(trial, 0, order >= '0' && order <= '9' ? (order - '0') * 10U : 1);
    if (order == 'c')
        crash(trial, SIGSEGV);
    if (order == 'h' || order == 's')
        trial->run.outcome = OUTCOME_HANG;
    if (order == 'l') {
        trial->run.outcome = OUTCOME_LOST;
        trial->run.why_lost = "a reason";
    }
    trial->run.read_input = order != 'd' && order != 's';
    trial->run.used_socket = order == 's';
}

Test(dry_run, reports_seeds_that_fail_and_skips_the_useless)
{
    struct rig *rig = rig_open(obedient, 1);
    FUZZ(rig, "crashes", "2 good", "hangs", "lost", "2 again", "crashes alike", "3 better");
    cr_assert_eq(rig->finding_count, 5);
    cr_expect_str_eq(rig_finding(rig, FINDING_QUEUE, 0)->origin.seed_name, "2 good");
    cr_expect_str_eq(rig_finding(rig, FINDING_QUEUE, 1)->origin.seed_name, "3 better");
    cr_expect_str_eq(rig_finding(rig, FINDING_CRASH, 0)->origin.seed_name, "crashes");
    cr_expect_str_eq(rig_finding(rig, FINDING_CRASH, 1)->origin.seed_name, "crashes alike");
    cr_expect_str_eq(rig_finding(rig, FINDING_HANG, 0)->origin.seed_name, "hangs");
    cr_expect_eq(rig_noted(rig, "seed crashes crashes the target, by signal 11"), 1);
    cr_expect_eq(rig_noted(rig, "seed hangs runs for more than 1000 ms"), 1);
    cr_expect_eq(rig_noted(rig, "skipping seed lost"), 1);
    cr_expect_eq(rig_noted(rig, "1 of 7 seeds that cover nothing new"), 1);
    rig_close(rig);
}

static uint64_t runs_until_refusal(const char *const *seeds, const char *remedy, size_t findings)
{
    struct rig *rig = rig_open(obedient, 1);
    cr_assert_not(rig_fuzz(rig, seeds));
    cr_assert_not_null(strstr(rig->error.message, remedy), "%s", rig->error.message);
    cr_assert_eq(rig->finding_count, findings);
    uint64_t runs = rig->traced.runs;
    rig_close(rig);
    return runs;
}

Test(dry_run, says_why_a_target_cannot_be_fuzzed)
{
    runs_until_refusal(SEEDS("deaf"), "@@", 0);
    runs_until_refusal(SEEDS("0 edges"), "--module", 0);
    runs_until_refusal(SEEDS("crashes", "lost"), "-i", 1);
    runs_until_refusal(SEEDS("hangs"), "-t", 1);
    cr_assert_eq(runs_until_refusal(SEEDS("s1", "s2", "s3", "s4"), "socket", 0), 2);
}

Test(dry_run, keeps_the_samples_that_get_far)
{
    struct rig *rig = rig_open(obedient, 1);
    rig->samples = true;
    FUZZ(rig, "1", "2", "9 but long", "5 ok", "9 far");
    cr_assert_eq(rig->finding_count, 2);
    cr_assert_eq(rig_noted(rig, ": 5 ok, 9 far\n"), 1, "%s", rig->notes);
    rig_close(rig);
}

Test(dry_run, a_stop_is_no_failure)
{
    struct rig *rig = rig_open(obedient, 0);
    rig->stop = 1;
    FUZZ(rig, "1");
    cr_assert_eq(rig->traced.runs, 0);
    rig_close(rig);
}

Test(dry_run, calibrates_the_time_out_as_aflplusplus_does)
{
    cr_assert_eq(calibrated_timeout_ms(50, 80, 1000), 20);
    cr_assert_eq(calibrated_timeout_ms(9000, 9000, 1000), 60);
    cr_assert_eq(calibrated_timeout_ms(30000, 30000, 1000), 100);
    cr_assert_eq(calibrated_timeout_ms(100000, 100000, 1000), 220);
    cr_assert_eq(calibrated_timeout_ms(1000, 250000, 1000), 260);
    cr_assert_eq(calibrated_timeout_ms(900000, 900000, 1000), 1000);
}

Test(dry_run, t_is_fixed_and_t_plus_is_a_ceiling)
{
    for (int ceiling = 0; ceiling < 2; ceiling++) {
        struct rig *rig = rig_open(obedient, 1);
        rig->options.random_seed_given = false;
        rig->options.timeout_ms = 3600000;
        rig->options.timeout_is_ceiling = ceiling;
        FUZZ(rig, "1");
        cr_assert_eq(rig->stats.timeout_ms < 3600000, ceiling);
        rig_close(rig);
    }
}
