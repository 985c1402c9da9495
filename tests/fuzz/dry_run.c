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
    struct fixture *fixture = fixture_open(obedient, 1);
    FUZZ(fixture, "crashes", "2 good", "hangs", "lost", "2 again", "crashes alike", "3 better");
    cr_assert_eq(fixture->finding_count, 5);
    cr_expect_str_eq(fixture_finding(fixture, FINDING_QUEUE, 0)->origin.seed_name, "2 good");
    cr_expect_str_eq(fixture_finding(fixture, FINDING_QUEUE, 1)->origin.seed_name, "3 better");
    cr_expect_str_eq(fixture_finding(fixture, FINDING_CRASH, 0)->origin.seed_name, "crashes");
    cr_expect_str_eq(fixture_finding(fixture, FINDING_CRASH, 1)->origin.seed_name, "crashes alike");
    cr_expect_str_eq(fixture_finding(fixture, FINDING_HANG, 0)->origin.seed_name, "hangs");
    cr_expect_eq(fixture_noted(fixture, "seed crashes crashes the target, by signal 11"), 1);
    cr_expect_eq(fixture_noted(fixture, "seed hangs runs for more than 1000 ms"), 1);
    cr_expect_eq(fixture_noted(fixture, "skipping seed lost"), 1);
    cr_expect_eq(fixture_noted(fixture, "1 of 7 seeds that cover nothing new"), 1);
    fixture_close(fixture);
}

static uint64_t runs_until_refusal(const char *const *seeds, const char *remedy, size_t findings)
{
    struct fixture *fixture = fixture_open(obedient, 1);
    cr_assert_not(fixture_fuzz(fixture, seeds));
    cr_assert_not_null(strstr(fixture->error.message, remedy), "%s", fixture->error.message);
    cr_assert_eq(fixture->finding_count, findings);
    uint64_t runs = fixture->traced.runs;
    fixture_close(fixture);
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
    struct fixture *fixture = fixture_open(obedient, 1);
    fixture->samples = true;
    FUZZ(fixture, "1", "2", "9 but long", "5 ok", "9 far");
    cr_assert_eq(fixture->finding_count, 2);
    cr_assert_eq(fixture_noted(fixture, ": 5 ok, 9 far\n"), 1, "%s", fixture->notes);
    fixture_close(fixture);
}

Test(dry_run, a_stop_is_no_failure)
{
    struct fixture *fixture = fixture_open(obedient, 0);
    fixture->stop = 1;
    FUZZ(fixture, "1");
    cr_assert_eq(fixture->traced.runs, 0);
    fixture_close(fixture);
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
        struct fixture *fixture = fixture_open(obedient, 1);
        fixture->options.random_seed_given = false;
        fixture->options.timeout_ms = 3600000;
        fixture->options.timeout_is_ceiling = ceiling;
        FUZZ(fixture, "1");
        cr_assert_eq(fixture->stats.timeout_ms < 3600000, ceiling);
        fixture_close(fixture);
    }
}
