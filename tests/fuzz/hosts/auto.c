// The parts of the default host, alone and in campaigns on targets that need them.
#include <criterion/criterion.h>

#include "../fixture.h"
#include "base/memory.h"
#include "fuzz/hosts/hosts.h"
#include "fuzz/mutators/bandit.h"
#include "fuzz/mutators/changes.h"
#include "fuzz/round.h"

#define TEXT(text) ((struct input){(const uint8_t *)(text), sizeof(text) - 1})

static const uint8_t even[MAX_ARMS] = {1, 1, 1};

// How often arm 1 is chosen in 1000 pulls, of which each arm costs and gives what `results` says.
static int pulls_of_second(struct bandit *bandit, const uint8_t *priors,
                           const struct yield *results)
{
    struct random random = {1};
    int pulls = 0;
    for (int i = 0; i < 1000; i++) {
        size_t arm = bandit_choose(bandit, priors, 3, &random);
        cr_assert_lt(arm, 3);
        bandit_learn(bandit, arm, results[arm], 200);
        pulls += arm == 1;
    }
    return pulls;
}

Test(bandit, follows_the_priors_while_nothing_pays)
{
    struct bandit bandit = {0};
    const struct yield barren[] = {{1, 0}, {1, 0}, {1, 0}};
    int pulls = pulls_of_second(&bandit, (const uint8_t[]){1, 8, 1}, barren);
    cr_expect(pulls > 750 && pulls < 850, "%d", pulls);
    cr_expect_eq(pulls_of_second(&bandit, (const uint8_t[]){1, 0, 1}, barren), 0);
}

Test(bandit, prefers_the_best_reward_for_the_effort_and_changes_its_mind)
{
    struct bandit bandit = {0};
    cr_expect_gt(pulls_of_second(&bandit, even, (struct yield[]){{8, 2}, {1, 1}, {1, 0.1}}), 700);
    cr_expect_lt(pulls_of_second(&bandit, even, (struct yield[]){{1, 1}, {1, 0}, {1, 0}}), 300);
    cr_expect_gt(pulls_of_second(&bandit, even, (struct yield[]){{1, 0}, {1, 1}, {1, 0}}), 600);
}

static void expect_changes(struct changes changes, uint32_t first, uint32_t second)
{
    cr_assert_eq(changes.count, 2);
    cr_expect(changes.at[0] == first && changes.at[1] == second, "%u %u", changes.at[0],
              changes.at[1]);
}

Test(changes, are_fields_or_the_ends_of_what_moved_and_follow_a_cut)
{
    struct changes changes = changes_between(TEXT("................"), TEXT(".ab.c........d.."));
    expect_changes(changes, 1, 13);
    changes_cut(&changes, 4, 4);
    expect_changes(changes, 1, 9);
    changes_cut(&changes, 8, 4);
    expect_changes(changes, 1, 8);
    expect_changes(changes_between(TEXT("abcd"), TEXT("abXYZcd")), 2, 5);
    expect_changes(changes_between(TEXT("aaaa"), TEXT("aa")), 2, 2);
    cr_expect_eq(changes_between(TEXT("same"), TEXT("same")).count, 0);
}

Test(changes, of_any_two_inputs_are_real_and_within_the_child)
{
    struct random random = {1};
    for (int trial = 0; trial < 5000; trial++) {
        uint8_t bytes[2][80];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i % 2][i / 2] = random_one_in(&random, 8);
        struct input parent = {bytes[0], 78 + random_below(&random, 3)};
        struct input child = {bytes[1], 78 + random_below(&random, 3)};
        struct changes changes = changes_between(parent, child);
        bool sound = changes.count <= MAX_CHANGES;
        for (uint32_t i = 0; sound && i < changes.count; i++)
            sound = parent.size == child.size ? bytes[0][changes.at[i]] != bytes[1][changes.at[i]]
                                              : changes.at[i] <= child.size;
        if (!sound)
            cr_assert_fail("trial %d", trial);
    }
}

Test(frontier, mostly_draws_the_entry_whose_edge_few_runs_take)
{
    struct fuzzer_stats stats = {0};
    struct corpus corpus = {.stats = &stats};
    struct scheduler *scheduler = frontier_scheduler();
    const struct edge_hit hits[2][2] = {{{0, 1}, {1, 1}}, {{0, 1}, {2, 1}}};
    for (int i = 0; i < 2000; i++) {
        struct run run = {.edges = {hits[i != 0], 2}};
        struct entry *entry =
            i < 2 ? corpus_add(&corpus, TEXT("x"), NO_ENTRY, &run, SPEED_USUAL) : NULL;
        scheduler->part.watch(&scheduler->part, &(struct evaluation){.run = &run, .entry = entry});
    }
    struct random random = {1};
    int rare = 0;
    for (int i = 0; i < 1000; i++)
        rare += scheduler->next(scheduler, &corpus, &random)->id == 0;
    // One choice in eight goes to the latest entry that has had no round.
    cr_expect(rare > 840 && rare < 910, "%d", rare);
    cr_expect_eq(stats.cycles, 499);
    part_free(&scheduler->part);
    corpus_close(&corpus);
}

static uint64_t barren_runs;

static bool run_barren(struct stage *self, struct round *round, struct error *error)
{
    (void)self;
    bool ok = true;
    struct run run;
    for (int i = 0; ok && i < 1000; i++, barren_runs++)
        ok = round_run_entry(round, &run, error);
    return ok;
}

static void compose_barren(struct host *host, const struct fuzzer_options *options)
{
    host_add_basics(host, options, analysis_stage);
    host->scheduler = afl_scheduler();
    struct stage barren = {.name = "barren", .run = run_barren};
    host_add_stage(host, budgeted_stage(duplicate(&barren, sizeof barren), 10));
    host_add_stage(host, havoc_stage(stacking_mutator(0, 1)));
}

static void one_path(struct trial *trial)
{
    cover(trial, 0, 1);
}

Test(time_budget, gives_a_stage_that_finds_nothing_its_grant_and_its_share)
{
    struct fixture *fixture = fixture_open(one_path, 60000);
    fixture->options.host = &(struct recipe){.name = "barren", .compose = compose_barren};
    FUZZ(fixture, "seed");
    // A quarter of a second is 12,500 of these runs.
    cr_expect(barren_runs >= 18000 && barren_runs <= 20000, "%lu", barren_runs);
    fixture_close(fixture);
}

static uint32_t stubborn_patience;
static uint32_t stubborn_runs[2]; // on the seeds

// Runs each seed for as long as it may, once.
static bool run_stubbornly(struct stage *self, struct round *round, struct error *error)
{
    (void)self;
    const struct entry *entry = round->entry;
    bool ok = true;
    while (ok && entry->rounds == 0 && stubborn_runs[entry->id] < 5000 && !round_is_over(round)) {
        stubborn_runs[entry->id]++;
        batch_draft(round->batch, entry_input(entry));
        batch_add(round->batch, entry->size, round_origin(round));
        ok = round_flush(round, error);
    }
    struct run run;
    return ok && round_run_entry(round, &run, error);
}

static void compose_stubborn(struct host *host, const struct fuzzer_options *options)
{
    host_add_basics(host, options, analysis_stage);
    host->scheduler = afl_scheduler();
    host->patience = stubborn_patience;
    struct stage stubborn = {.name = "stubborn", .run = run_stubbornly};
    host_add_stage(host, duplicate(&stubborn, sizeof stubborn));
}

static void slow_on_s(struct trial *trial)
{
    cover(trial, 0, 1);
    cover(trial, 1, trial->data[0] == 's' ? 1 : 0);
    cover(trial, 2, trial->data[0] == 's' ? 0 : 50);
    trial->counts[0] = trial->data[0] == 's' ? 1000000 : 1;
}

Test(patience, ends_a_stage_sooner_the_slower_its_entry_is)
{
    for (stubborn_patience = 0; stubborn_patience <= 500; stubborn_patience += 500) {
        memset(stubborn_runs, 0, sizeof stubborn_runs);
        struct fixture *fixture = fixture_open(slow_on_s, 12000);
        fixture->options.host = &(struct recipe){.name = "stubborn", .compose = compose_stubborn};
        fixture->options.byte_analysis = false;
        FUZZ(fixture, "f", "s");
        cr_expect_eq(stubborn_runs[0], 5000);
        if (stubborn_patience)
            cr_expect(stubborn_runs[1] > 0 && stubborn_runs[1] < 50, "%u", stubborn_runs[1]);
        else
            cr_expect_eq(stubborn_runs[1], 5000);
        fixture_close(fixture);
    }
}

enum {
    LADDER_SIZE = 400,
    LADDER_FOOT = 300,
    LADDER_RUNGS = 16,
};

// Each rung needs a high bit in the byte after the last, and everything else as it was.
static void ladder(struct trial *trial)
{
    bool whole = trial->size == LADDER_SIZE;
    for (uint32_t i = 0; whole && i < LADDER_SIZE; i++)
        whole = trial->data[i] == '.' || i - LADDER_FOOT < LADDER_RUNGS;
    uint32_t rungs = 0;
    while (whole && rungs < LADDER_RUNGS && trial->data[LADDER_FOOT + rungs] & 0x80)
        rungs++;
    cover(trial, whole, 1 + rungs);
    if (rungs == LADDER_RUNGS)
        crash(trial, SIGSEGV);
}

Test(adaptive_havoc, works_beside_the_change_that_made_an_entry)
{
    char seed[LADDER_SIZE + 1] = "";
    memset(seed, '.', LADDER_SIZE);
    for (int adapts = 0; adapts < 2; adapts++) {
        struct fixture *fixture = fixture_open(ladder, 80000);
        fixture->options.host = host_named(adapts ? "auto" : "afl");
        fixture->options.deterministic = DETERMINISTIC_OFF;
        fixture->options.byte_analysis = false;
        fixture->stop_at_crash = true;
        FUZZ(fixture, seed);
        cr_expect_eq(fixture->stats.crashes, (uint32_t)adapts);
        fixture_close(fixture);
    }
}

// The last byte is a count.
static void counted(struct trial *trial)
{
    cover(trial, trial->size == 4, 1);
    trial->counts[9] = trial->size == 4 && trial->data[3] & 0x80 ? 100000 : 1;
}

Test(thrifty_analysis, protects_a_byte_that_makes_the_run_slow)
{
    for (int thrifty = 0; thrifty < 2; thrifty++) {
        struct fixture *fixture = fixture_open(counted, 20);
        fixture->options.host = host_named(thrifty ? "auto" : "afl");
        FUZZ(fixture, "abcd");
        cr_expect_eq(fixture->stats.bytes_protected, (uint64_t)thrifty);
        fixture_close(fixture);
    }
}

static void hangs_by_one_byte(struct trial *trial)
{
    cover(trial, trial->size == LADDER_SIZE, 1);
    if (trial->size == LADDER_SIZE && trial->data[LADDER_FOOT] & 0x80)
        trial->run.outcome = OUTCOME_HANG;
}

Test(thrifty_analysis, leaves_a_long_stretch_alone_that_hangs_the_target)
{
    char seed[LADDER_SIZE + 1] = "";
    memset(seed, '.', LADDER_SIZE);
    struct fixture *fixture = fixture_open(hangs_by_one_byte, 1000);
    FUZZ(fixture, seed);
    cr_expect_geq(fixture->stats.entries_analysed, 1);
    cr_expect_eq(fixture->stats.bytes_protected, 0);
    fixture_close(fixture);
}
