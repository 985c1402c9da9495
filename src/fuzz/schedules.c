#include "fuzz/schedules.h"

#include <sys/param.h>

#include "base/clock.h"
#include "fuzz/faults.h"

enum {
    BUDGET_PERCENT = 10,
    SCHEDULES_AT_ONCE = 16,
    SCHEDULES_TO_EXPLAIN = BATCH_MAX_INPUTS,
    TIMEOUT_FACTOR = 10, // times the campaign's: this code is slower, and often new
    // A campaign that must repeat cannot ask the clock, and goes by this model, in branches.
    RUN_WORK = 20000,
    SLOWDOWN = 4,
};

static bool execute(struct schedules *schedules, struct runner *runner, struct input input,
                    uint32_t first, size_t count, struct run *runs)
{
    struct executor *executor = runner->setup.scheduled;
    if (!executor || schedules->given_up)
        return false;
    struct input inputs[BATCH_MAX_INPUTS];
    for (size_t i = 0; i < count; i++)
        inputs[i] = input;
    uint64_t timeout_ms =
        MAX((uint64_t)runner_timeout_ms(runner) * TIMEOUT_FACTOR, PATIENT_TIMEOUT_MS);
    // A single run is a second look, for which a request to stop waits.
    struct request request = {(uint32_t)MIN(timeout_ms, INT32_MAX),
                              count > 1 ? runner->setup.options.stop : NULL, .fresh = count == 1,
                              .schedule = first};
    struct error why;
    uint64_t before = clock_micros();
    schedules->given_up = !executor_run(executor, request, inputs, count, runs, &why);
    schedules->spent_us += clock_micros() - before;
    if (schedules->given_up)
        log_note(runner->setup.log, "no other schedules are tried from here on: %s", why.message);
    for (size_t i = 0; i < count && !schedules->given_up; i++)
        schedules->spent_work += runs[i].branches * SLOWDOWN + RUN_WORK;
    return !schedules->given_up;
}

bool schedules_run(struct schedules *schedules, struct runner *runner, struct input input,
                   uint32_t schedule, struct run *run)
{
    return execute(schedules, runner, input, schedule, 1, run);
}

static size_t first_with(const struct run *runs, size_t count, enum outcome outcome)
{
    size_t index = 0;
    while (index < count && runs[index].outcome != outcome)
        index++;
    return index;
}

uint32_t schedules_explain(struct schedules *schedules, struct runner *runner, struct input input,
                           int signal)
{
    struct run runs[SCHEDULES_TO_EXPLAIN];
    if (!execute(schedules, runner, input, 1, SCHEDULES_TO_EXPLAIN, runs) ||
        first_with(runs, SCHEDULES_TO_EXPLAIN, OUTCOME_EXIT) == SCHEDULES_TO_EXPLAIN)
        return 0;
    for (uint32_t i = 0; i < SCHEDULES_TO_EXPLAIN; i++)
        if (runs[i].outcome == OUTCOME_CRASH && runs[i].code == signal)
            return i + 1;
    return 0;
}

static bool is_affordable(const struct schedules *schedules, const struct runner *runner)
{
    if (fuzzer_must_repeat(&runner->setup.options))
        return schedules->spent_work * 100 <= runner->work * BUDGET_PERCENT;
    return schedules->spent_us * 100 <= runner->stats.elapsed_ms * 1000 * BUDGET_PERCENT;
}

static bool suits(const struct entry *entry, const struct runner *runner)
{
    return entry->had_threads && entry->context == runner->context && entry->speed == SPEED_USUAL;
}

// New entries take every other turn, so that they do not starve the old. NULL if none suits.
static const struct entry *choose(struct schedules *schedules, const struct runner *runner,
                                  const struct corpus *corpus)
{
    while (schedules->unvisited < corpus->count &&
           !suits(corpus->entries[schedules->unvisited], runner))
        schedules->unvisited++;
    if (schedules->unvisited < corpus->count && schedules->tried / SCHEDULES_AT_ONCE % 2 == 0)
        return corpus->entries[schedules->unvisited++];
    const struct entry *entry =
        corpus->entries[random_below(&schedules->random, (uint32_t)corpus->count)];
    return suits(entry, runner) ? entry : NULL;
}

static bool is_finding(const struct run *run)
{
    return run->outcome == OUTCOME_CRASH || run->is_deadlock;
}

bool schedules_try(struct schedules *schedules, struct faults *faults, struct runner *runner,
                   const struct corpus *corpus, struct error *error)
{
    const struct entry *entry =
        corpus->has_threads && is_affordable(schedules, runner) && !runner_is_done(runner)
            ? choose(schedules, runner, corpus)
            : NULL;
    struct run runs[SCHEDULES_AT_ONCE];
    uint32_t first = schedules->tried + 1;
    if (!entry || !execute(schedules, runner, entry_input(entry), first, SCHEDULES_AT_ONCE, runs))
        return true;
    schedules->tried = (schedules->tried + SCHEDULES_AT_ONCE) % MAX_SCHEDULE;

    bool is_new[SCHEDULES_AT_ONCE];
    for (size_t i = 0; i < SCHEDULES_AT_ONCE; i++)
        is_new[i] = is_finding(&runs[i]) && faults_want(faults, runner, &runs[i]);
    bool ever_exits = first_with(runs, SCHEDULES_AT_ONCE, OUTCOME_EXIT) < SCHEDULES_AT_ONCE;
    struct origin origin = {
        .parent = entry->id, .partner = NO_ENTRY, .stage = "schedule", .repeats = 1};
    for (uint32_t i = 0; i < SCHEDULES_AT_ONCE && !runner_is_done(runner); i++) {
        struct run again;
        if (!is_new[i] ||
            !schedules_run(schedules, runner, entry_input(entry), first + i, &again) ||
            !is_finding(&again) || !faults_want(faults, runner, &again))
            continue;
        // What comes under every schedule has another cause, and a native run must show it.
        bool ok =
            ever_exits || again.is_deadlock
                ? faults_save_scheduled(faults, runner, entry_input(entry), origin, &again,
                                        first + i, error)
                : faults_check_crash(faults, runner, entry_input(entry), origin, &again, error);
        if (!ok)
            return false;
    }
    return true;
}
