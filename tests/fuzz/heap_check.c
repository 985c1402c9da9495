// The checker's budget, with a checker whose every run costs 0.3 s in the model.
#include <criterion/criterion.h>

#include "fuzz/heap_check.h"

static bool run_slowly(struct executor *self, const struct input *inputs, size_t count,
                       struct run *runs, struct error *error)
{
    (void)self, (void)inputs, (void)error;
    for (size_t i = 0; i < count; i++)
        runs[i] = (struct run){.outcome = OUTCOME_EXIT, .branches = 10000000, .heap_checked = true};
    return true;
}

Test(heap_check, entries_wait_for_the_budget_and_none_is_forgotten)
{
    struct executor checker = {.run = run_slowly};
    struct log log = {0};
    struct fuzzer_setup setup = {.checker = &checker, .log = &log};
    setup.options = (struct fuzzer_options){
        .heap_check = HEAP_CHECK_NEW, .random_seed_given = true, .max_execs = 1};
    struct runner runner;
    runner_open(&runner, &setup);
    struct heap_check check = {0};
    struct error error;
    const struct input input = {(const uint8_t *)"a", 1};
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
