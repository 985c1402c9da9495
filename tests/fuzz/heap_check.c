// When the heap checker runs, with one whose every run costs 0.3 s in the model.
#include <criterion/criterion.h>

#include "fuzz/heap_check.h"
#include "fuzz/hosts/hosts.h"
#include "fuzz/resume_state.h"

static const struct input input = {(const uint8_t *)"a", 1};
static struct error error;

static char checked[8192];        // the first byte of each input, in order
static size_t checks, stop_after; // so many
static volatile sig_atomic_t stop;
static uint32_t selected, checks_by_context[2];

static bool run_slowly(struct executor *self, const struct input *inputs, size_t count,
                       struct run *runs, struct error *why)
{
    (void)self, (void)why;
    for (size_t i = 0; i < count; i++) {
        runs[i] = (struct run){.outcome = OUTCOME_EXIT, .branches = 10000000, .heap_checked = true};
        checked[checks++] = (char)inputs[i].data[0];
        checks_by_context[selected]++;
        stop |= checks == stop_after;
    }
    return true;
}

static bool run_plainly(struct executor *self, const struct input *inputs, size_t count,
                        struct run *runs, struct error *why)
{
    (void)self, (void)inputs, (void)why;
    static const struct edge_hit hit = {0, 1};
    for (size_t i = 0; i < count; i++)
        runs[i] = (struct run){.outcome = OUTCOME_EXIT, .read_input = true, .edges = {&hit, 1}};
    return true;
}

static bool select_context(void *owner, uint32_t context, struct error *why)
{
    (void)owner, (void)why;
    selected = context;
    return true;
}

static struct fuzzer_setup usual_setup(void)
{
    static struct executor checker = {.run = run_slowly}, plain = {.run = run_plainly};
    struct fuzzer_setup setup = {.executor = &plain,
                                 .checker = &checker,
                                 .log = &silent_log,
                                 .target.select_context = select_context,
                                 .options = fuzzer_defaults()};
    setup.options.random_seed_given = true;
    setup.options.max_execs = 1;
    setup.options.stop = &stop;
    return setup;
}

Test(heap_check, entries_wait_for_the_budget_and_none_is_forgotten)
{
    struct fuzzer_setup setup = usual_setup();
    struct runner runner;
    runner_open(&runner, &setup);
    struct heap_check check = {0};
    const struct fuzzer_stats *stats = &runner.stats;

    cr_assert(heap_check_entry(&check, &runner, input, (struct origin){0}, &error));
    cr_assert(heap_check_catch_up(&check, &runner, &error));
    for (int i = 1; i < 100; i++)
        cr_assert(heap_check_entry(&check, &runner, input, (struct origin){0}, &error));
    cr_expect_eq(stats->heap_checks, 3); // the grant of 0.75 s
    cr_expect_eq(stats->heap_unchecked, 97);

    cr_assert(heap_check_finish(&check, &runner, &error));
    cr_expect_eq(stats->heap_checks, 13); // and 3 s at the end
    cr_expect_eq(stats->heap_unchecked, 87);

    for (int i = 0; i < 5000; i++)
        cr_assert(heap_check_entry(&check, &runner, input, (struct origin){0}, &error));
    cr_expect_eq(stats->heap_checks + stats->heap_unchecked, 5100);
    cr_assert(heap_check_leave_context(&check, &runner, &error));
    cr_expect_eq(stats->heap_checks, 5100);
    heap_check_close(&check);
    runner_close(&runner);
}

Test(heap_check, large_mutants_are_checked_while_others_use_up_the_budget)
{
    struct fuzzer_setup setup = usual_setup();
    struct runner runner;
    runner_open(&runner, &setup);
    struct heap_check check = {0};
    static uint8_t bytes[4 << 20] = "L";
    const struct input large = {bytes, sizeof bytes};
    const struct run run = {.outcome = OUTCOME_EXIT, .branches = 10000000}; // 0.1 s
    checks = 0;
    for (int i = 0; i < 1000; i++) {
        cr_assert(heap_check_entry(&check, &runner, input, (struct origin){0}, &error));
        cr_assert(heap_check_batch(&check, &runner, &large, &(struct origin){0}, &run, 1, &error));
    }
    size_t large_checks = 0;
    for (size_t i = 0; i < checks; i++)
        large_checks += checked[i] == 'L';
    cr_expect_eq(large_checks, 7); // 2% of 100 s
    heap_check_close(&check);
    runner_close(&runner);
}

// With 200 entries waiting, after a campaign of 300 s.
static size_t checks_at_the_end(bool has_crash, size_t stop_after_checks)
{
    struct fuzzer_setup setup = usual_setup();
    setup.options.stop_at_crash = true;
    struct runner runner;
    runner_open(&runner, &setup);
    struct heap_check check = {0};
    cr_assert(heap_check_entry(&check, &runner, input, (struct origin){0}, &error));
    cr_assert(heap_check_catch_up(&check, &runner, &error));
    while (check.entries.count < 200)
        cr_assert(heap_check_entry(&check, &runner, input, (struct origin){0}, &error));

    check.campaign_work = 300ULL * 1000 * 1000 * BRANCHES_PER_MICRO;
    runner.has_crash = has_crash;
    checks = 0;
    stop_after = stop_after_checks;
    cr_assert(heap_check_finish(&check, &runner, &error));
    heap_check_close(&check);
    runner_close(&runner);
    return checks;
}

Test(heap_check, the_last_allowance_is_short_for_a_user_who_waits)
{
    cr_expect_eq(checks_at_the_end(false, 0), 100);
    cr_expect_eq(checks_at_the_end(true, 0), 10);
    cr_expect_eq(checks_at_the_end(false, 20), 20);
}

// An entry for each letter: S is a seed, another capital an import, and the rest are finds.
static bool read_entry(void *queue, enum finding_kind kind, size_t index, struct saved_input *saved)
{
    (void)kind;
    const char *letter = (const char *)queue + index;
    *saved = (struct saved_input){{(const uint8_t *)letter, 1}, .name = "entry"};
    saved->origin.seed_name = *letter == 'S' ? "seed" : NULL;
    saved->origin.peer = *letter != 'S' && *letter < 'a' ? "twin" : NULL;
    saved->origin.parent = *letter < 'a' ? NO_ENTRY : 0;
    return true;
}

static void ignore_queued(void *queue, size_t index)
{
    (void)queue, (void)index;
}

static struct fuzzer *resume_with(enum heap_check_mode mode, const char *queue, uint64_t unchecked)
{
    struct fuzzer_setup setup = usual_setup();
    setup.options.heap_check = mode;
    struct fuzzer *fuzzer = fuzzer_open(&setup, &error);
    struct resume_state state = {.counts[FINDING_QUEUE] = strlen(queue),
                                 .read = read_entry,
                                 .queued = ignore_queued,
                                 .context = (void *)queue,
                                 .stats.heap_unchecked = unchecked};
    state.checkpoint = fuzzer_checkpoint(fuzzer, &state.checkpoint_size);
    cr_assert(fuzzer_resume(fuzzer, &state, &error), "%s", error.message);
    free(state.checkpoint);
    return fuzzer;
}

Test(heap_check, resuming_goes_on_with_the_finds_that_waited_behind_imports)
{
    for (enum heap_check_mode mode = HEAP_CHECK_ALL; mode <= HEAP_CHECK_NEW; mode++) {
        checks = 0;
        fuzzer_close(resume_with(mode, "SabXcYZ", 2));
        checked[checks] = 0;
        cr_expect_str_eq(checked, "bXcYZ");
    }
}

// As the campaign does, when it looks for the seed's sidecars.
static bool read_seed_elsewhere(void *owner, size_t index, struct seed *seed, struct error *why)
{
    (void)index;
    *seed = (struct seed){"seed", input, .context = 1};
    return select_context(owner, 1, why);
}

Test(heap_check, entries_are_checked_in_their_own_context)
{
    static const char queue[] = "Sabcdefghijklmnopqrstuvwxyzabcdefghijklmnopqrstuvwxyz";
    struct fuzzer *fuzzer = resume_with(HEAP_CHECK_NEW, queue, 52);
    cr_assert_gt(fuzzer_stats(fuzzer)->heap_unchecked, 0);
    cr_assert(fuzzer_dry_run(fuzzer, &(struct seed_source){1, .read = read_seed_elsewhere}, &error),
              "%s", error.message);
    cr_expect_eq(checks_by_context[0], 52);
    fuzzer_close(fuzzer);
}
