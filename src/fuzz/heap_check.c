#include "fuzz/heap_check.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"

enum {
    // Of the campaign, for entries and the sample together. The checker also leaves the caches
    // cold, and with that the whole stays under a tenth.
    BUDGET_PERCENT = 6,
    // The sample gets this much even while entries take the rest, as they do in the first seconds.
    // So do large mutants, which are not in it.
    SAMPLE_PERCENT = 2,
    GRANT_MICROS = 750 * 1000, // for entries, beyond that: the checker has to start, and translate
    // What the entries that still wait at the end may take, whichever is more.
    LAST_MICROS = 3 * 1000 * 1000,
    LAST_PERCENT = 10,
    // The checker's code and data are cold when it is called, so it takes many inputs at once. But
    // one run may last a second.
    BATCH_MICROS = 100 * 1000,
};

void heap_check_close(struct heap_check *check)
{
    heap_faults_close(&check->faults);
    backlog_close(&check->entries);
    for (size_t i = 0; i < BATCH_MAX_INPUTS; i++)
        free((void *)check->sample[i].data);
}

static uint64_t checker_cost(const struct heap_check *check, const struct runner *runner)
{
    return heap_faults_cost(&check->faults, runner);
}

// In the same unit.
static uint64_t campaign_cost(const struct heap_check *check, const struct runner *runner)
{
    return fuzzer_must_repeat(&runner->setup.options) ? check->campaign_work / BRANCHES_PER_MICRO
                                                      : runner->stats.elapsed_ms * 1000;
}

static bool is_within_budget(const struct heap_check *check, const struct runner *runner,
                             uint64_t grant)
{
    return checker_cost(check, runner) <
           grant + campaign_cost(check, runner) * BUDGET_PERCENT / 100;
}

static bool is_below_minimum(const struct heap_check *check, const struct runner *runner,
                             uint64_t cost)
{
    return cost * 100 < campaign_cost(check, runner) * SAMPLE_PERCENT;
}

// Adds what it costs to `cost`.
static bool spot_check(struct heap_check *check, struct runner *runner, const struct input *inputs,
                       const struct origin *origins, size_t count, uint64_t *cost,
                       struct error *error)
{
    uint64_t before = checker_cost(check, runner);
    bool ok = heap_faults_seek(&check->faults, runner, inputs, origins, count, false, error);
    *cost += checker_cost(check, runner) - before;
    return ok;
}

static size_t batch_size(const struct heap_check *check)
{
    return MIN(1 + BATCH_MICROS / (check->faults.run_cost + 1), BATCH_MAX_INPUTS);
}

// Reservoir sampling: every input since the last check has the same chance to be in the next.
static void offer(struct heap_check *check, struct input input, struct origin origin)
{
    uint32_t slot = check->offered++;
    if (slot >= BATCH_MAX_INPUTS)
        slot = random_below(&check->random, check->offered);
    if (slot >= BATCH_MAX_INPUTS)
        return;
    free((void *)check->sample[slot].data);
    check->sample[slot] = (struct input){duplicate(input.data, input.size), input.size};
    check->sample_origins[slot] = origin;
}

static bool check_sample(struct heap_check *check, struct runner *runner, struct error *error)
{
    bool affordable = (is_within_budget(check, runner, 0) && !check->entries.count) ||
                      is_below_minimum(check, runner, check->sample_cost);
    if (check->offered < BATCH_MAX_INPUTS || !affordable)
        return true;
    check->offered = 0;
    return spot_check(check, runner, check->sample, check->sample_origins, batch_size(check),
                      &check->sample_cost, error);
}

// The sample holds copies, so a large mutant is checked at once or not at all.
static bool check_large(struct heap_check *check, struct runner *runner, struct input input,
                        struct origin origin, struct error *error)
{
    bool affordable =
        is_within_budget(check, runner, 0) || is_below_minimum(check, runner, check->large_cost);
    return !affordable || spot_check(check, runner, &input, &origin, 1, &check->large_cost, error);
}

// Of large mutants and of slow ones, the first in each batch will do.
static bool sample_mutant(struct heap_check *check, struct runner *runner, struct input input,
                          struct origin origin, bool is_first, struct error *error)
{
    if (is_large(input.size))
        return !is_first || check_large(check, runner, input, origin, error);
    if (is_first || !runner->slow.is_on)
        offer(check, input, origin);
    return true;
}

bool heap_check_batch(struct heap_check *check, struct runner *runner, const struct input *inputs,
                      const struct origin *origins, const struct run *runs, size_t count,
                      struct error *error)
{
    enum heap_check_mode mode = heap_faults_mode(&check->faults, runner);
    if (mode == HEAP_CHECK_OFF)
        return true;
    struct input due[BATCH_MAX_INPUTS];
    struct origin due_origins[BATCH_MAX_INPUTS];
    size_t due_count = 0;
    for (size_t i = 0; i < count; i++) {
        check->campaign_work += heap_faults_plain_work(&runs[i]);
        if (runs[i].outcome != OUTCOME_EXIT)
            continue;
        if (mode == HEAP_CHECK_ALL || origins[i].seed_name) {
            due[due_count] = inputs[i];
            due_origins[due_count++] = origins[i];
        } else if (!origins[i].peer &&
                   !sample_mutant(check, runner, inputs[i], origins[i], i == 0, error)) {
            return false;
        }
    }
    return due_count
               ? heap_faults_seek(&check->faults, runner, due, due_origins, due_count, false, error)
               : check_sample(check, runner, error);
}

// Takes the oldest.
static bool check_entries(struct heap_check *check, struct runner *runner, struct error *error)
{
    struct held_input held[BATCH_MAX_INPUTS];
    struct input inputs[BATCH_MAX_INPUTS];
    struct origin origins[BATCH_MAX_INPUTS];
    size_t count = 0;
    for (;
         count < batch_size(check) && backlog_take(&check->entries, runner->context, &held[count]);
         count++) {
        inputs[count] = held[count].input;
        origins[count] = held[count].origin;
    }
    bool ok = check->faults.given_up || !count ||
              heap_faults_seek(&check->faults, runner, inputs, origins, count, true, error);
    while (count > 0)
        held_input_close(&held[--count]);
    runner->stats.heap_unchecked = check->entries.count;
    return ok;
}

// While at least `fewest` wait.
static bool catch_up(struct heap_check *check, struct runner *runner, size_t fewest,
                     struct error *error)
{
    while (check->entries.count >= fewest && is_within_budget(check, runner, GRANT_MICROS))
        if (!check_entries(check, runner, error))
            return false;
    return true;
}

bool heap_check_unseen(struct heap_check *check, struct runner *runner, struct input input,
                       struct origin origin, struct error *error)
{
    if (heap_faults_mode(&check->faults, runner) == HEAP_CHECK_OFF)
        return true;
    if (is_large(input.size))
        return heap_faults_seek(&check->faults, runner, &input, &origin, 1, false, error);
    while (!backlog_add(&check->entries, input, origin, runner->context))
        if (!check_entries(check, runner, error))
            return false;
    runner->stats.heap_unchecked = check->entries.count;
    return catch_up(check, runner, batch_size(check), error);
}

bool heap_check_entry(struct heap_check *check, struct runner *runner, struct input input,
                      struct origin origin, struct error *error)
{
    bool came_with_its_batch =
        runner->setup.options.heap_check == HEAP_CHECK_ALL || origin.seed_name;
    return came_with_its_batch || heap_check_unseen(check, runner, input, origin, error);
}

bool heap_check_catch_up(struct heap_check *check, struct runner *runner, struct error *error)
{
    return catch_up(check, runner, 1, error);
}

bool heap_check_leave_context(struct heap_check *check, struct runner *runner, struct error *error)
{
    check->offered = 0;
    while (check->entries.count)
        if (!check_entries(check, runner, error))
            return false;
    return true;
}

// Whoever has pressed Ctrl-C, or has asked for the first crash, is waiting.
static uint64_t last_allowance(const struct runner *runner, uint64_t campaign)
{
    bool is_awaited = runner_was_stopped(runner) || runner_stops_at_crash(runner);
    return is_awaited ? LAST_MICROS : MAX(campaign * LAST_PERCENT / 100, LAST_MICROS);
}

bool heap_check_finish(struct heap_check *check, struct runner *runner, struct error *error)
{
    uint64_t before = checker_cost(check, runner), campaign = campaign_cost(check, runner);
    while (check->entries.count &&
           checker_cost(check, runner) - before < last_allowance(runner, campaign))
        if (!check_entries(check, runner, error) || !runner_tick(runner, error))
            return false;
    if (check->entries.count)
        log_note(
            runner->setup.log,
            "the heap checker has yet to see %zu of the newest entries; resuming goes on with them",
            check->entries.count);
    return true;
}
