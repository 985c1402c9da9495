// What a campaign leaves out to make short runs cheap must not change their results.
#include "base/random.h"
#include "command.h"
#include "target/back_ends.h"
#include "target/target.h"

WORKSPACE_SUITE(short_runs);

static struct target target;
static struct target_config config = {
    .command = (char *[]){GUEST("marks_pages"), NULL},
    .trace = &translate_back_end,
    .reset = RESET_RESTORE,
    .favours_speed = true,
};
static uint8_t bytes[LONG_BATCH_INPUTS][3];
static struct run runs[LONG_BATCH_INPUTS];

static void start(void)
{
    static const struct log log;
    struct error error;
    cr_assert(target_open(&target, &config, &log, &error), "%s", error.message);
    cr_assert(target.executor->takes_long_batches);
}

static void run_batch(void)
{
    struct input inputs[LONG_BATCH_INPUTS];
    struct error error;
    for (size_t i = 0; i < LONG_BATCH_INPUTS; i++)
        inputs[i] = (struct input){bytes[i], sizeof bytes[i]};
    cr_assert(target_run(&target, inputs, LONG_BATCH_INPUTS, runs, &error), "%s", error.message);
}

// Calm stretches let the worker stop asking about faults, and drop the pages that it no longer
// needs. Then a few inputs in a row mark one page.
Test(short_runs, no_run_sees_what_another_has_written)
{
    struct random random = {1};
    start();
    for (int round = 0; round < 90; round++) {
        memset(bytes, 0, sizeof bytes);
        for (uint32_t calm = random_below(&random, 2) * 40; calm > 0; calm--)
            run_batch();
        for (uint32_t marks = 1 + random_below(&random, 3) * 8; marks > 0; marks--) {
            const uint8_t mark[] = {(uint8_t) "dhs"[round % 3], (uint8_t)random_below(&random, 256),
                                    (uint8_t)random_below(&random, 256)};
            for (uint32_t at = random_below(&random, LONG_BATCH_INPUTS - 2), end = at + 3; at < end;
                 at++)
                memcpy(bytes[at], mark, sizeof mark);
        }
        run_batch();
        for (size_t i = 0; i < LONG_BATCH_INPUTS; i++)
            cr_assert(runs[i].outcome == OUTCOME_EXIT && runs[i].code == 0,
                      "round %d, run %zu: outcome %d, code %d", round, i, runs[i].outcome,
                      runs[i].code);
    }
    target_close(&target);
}

Test(short_runs, a_read_past_the_break_faults_after_a_run_with_a_larger_heap)
{
    start();
    size_t crashes = 0;
    for (size_t i = 0; i < LONG_BATCH_INPUTS; i++)
        bytes[i][0] = (uint8_t) "-h-hhhhw"[i % 8];
    run_batch();
    for (size_t i = 0; i < LONG_BATCH_INPUTS; i++)
        crashes += runs[i].outcome == OUTCOME_CRASH && bytes[i][0] == 'w';
    cr_expect_eq(crashes, LONG_BATCH_INPUTS / 8);
    target_close(&target);
}

Test(short_runs, only_runs_that_are_no_news_lack_their_edges)
{
    struct novelty known = {0};
    config.crash_exits = (struct exit_set){true, .has[1] = true};
    start();
    bytes[1][0] = 'x';
    run_batch();
    novelty_merge(&known, runs[0].edges);
    novelty_merge(&known, runs[1].edges);
    uint64_t branches = runs[0].branches;

    target.request.known = &known;
    bytes[5][0] = 'd';
    run_batch();
    run_batch();
    for (size_t i = 0; i < LONG_BATCH_INPUTS; i++) {
        bool is_needed = bytes[i][0] || i % RUNS_PER_SAMPLE == 0;
        cr_assert_eq(runs[i].edges.count > 0, is_needed, "run %zu", i);
        cr_assert(bytes[i][0] || runs[i].branches == branches, "run %zu", i);
    }
    cr_expect_eq(runs[1].outcome, OUTCOME_CRASH);
    cr_expect(novelty_in(&known, runs[5].edges));
    novelty_close(&known);
    target_close(&target);
}
