#include "fuzz/heap_check.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"

enum {
    // Of the campaign, for entries and the sample together. The checker also leaves the caches
    // cold, and with that the whole stays under a tenth.
    BUDGET_PERCENT = 6,
    // The sample gets this much even while entries take the rest, as they do in the first seconds.
    SAMPLE_PERCENT = 2,
    GRANT_MICROS = 750 * 1000, // for entries, beyond that: the checker has to start, and translate
    // What the entries that still wait at the end may take, whichever is more.
    LAST_MICROS = 3 * 1000 * 1000,
    LAST_PERCENT = 10,
    // The checker's code and data are cold when it is called, so it takes many inputs at once. But
    // one run may last a second.
    BATCH_MICROS = 100 * 1000,
    TIMEOUT_FACTOR = 10, // times the campaign's: the checker's code is slower, and often new
    MAX_SAVED = 1000,

    // Faults are the same if they agree up to this many frames of traced code.
    ACCESS_FRAMES = 3,
    ALLOCATION_FRAMES = 3, // malloc is often behind a wrapper or two

    // A campaign that must repeat cannot ask the clock, and goes by this model, in branches.
    RUN_WORK = 5000,      // a reset, and the untraced code, whose allocations are checked too
    WORKER_WORK = 300000, // a fork, after a fault
    SLOWDOWN = 3,
};

void heap_check_close(struct heap_check *check)
{
    map_close(&check->known);
    backlog_close(&check->entries);
    for (size_t i = 0; i < BATCH_MAX_INPUTS; i++)
        free((void *)check->sample[i].data);
}

static enum heap_check_mode mode_of(const struct heap_check *check, const struct runner *runner)
{
    return runner->setup.checker && !check->given_up ? runner->setup.options.heap_check
                                                     : HEAP_CHECK_OFF;
}

static bool is_traced(const struct module_list *modules, const char *path)
{
    for (size_t i = 0; modules && i < modules->count; i++)
        if (modules->items[i]->path == path)
            return modules->items[i]->traced;
    return true;
}

static uint64_t mix_frames(uint64_t hash, const struct backtrace *trace, size_t wanted,
                           const struct module_list *modules)
{
    for (const struct code_place *at = trace->frames; wanted && at < trace->frames + trace->count;
         at++) {
        if (!is_traced(modules, at->path))
            continue;
        hash = scramble(hash ^ at->address);
        wanted--;
    }
    return hash;
}

static uint64_t signature_of(const struct runner *runner, const struct heap_fault *fault)
{
    uint64_t hash = scramble(1 + 2U * fault->kind + fault->writes);
    if (fault->group)
        return scramble(hash ^ fault->group);
    hash = mix_frames(hash, &fault->where, ACCESS_FRAMES, runner->setup.modules);
    return mix_frames(hash, &fault->allocated, ALLOCATION_FRAMES, runner->setup.modules);
}

static bool is_news(const struct heap_check *check, const struct runner *runner, uint64_t signature)
{
    return runner->stats.heap_faults < MAX_SAVED &&
           map_get(&check->known, signature, 0) == MAP_ABSENT;
}

static uint64_t work_of(const struct run *run)
{
    bool keeps_worker = run->outcome == OUTCOME_EXIT ||
                        (run->heap_fault && run->heap_fault->kind == HEAP_UNINITIALISED);
    return (run->branches + RUN_WORK) * SLOWDOWN + (keeps_worker ? 0 : WORKER_WORK);
}

// What the checker and the campaign have cost so far, in microseconds or in the model's.
struct account {
    uint64_t checker, campaign;
};

static struct account account_of(const struct heap_check *check, const struct runner *runner)
{
    if (fuzzer_must_repeat(&runner->setup.options))
        return (struct account){check->spent_work / BRANCHES_PER_MICRO,
                                check->campaign_work / BRANCHES_PER_MICRO};
    return (struct account){check->spent_us, runner->stats.elapsed_ms * 1000};
}

static bool is_within_budget(const struct heap_check *check, const struct runner *runner,
                             uint64_t grant)
{
    struct account account = account_of(check, runner);
    return account.checker < grant + account.campaign * BUDGET_PERCENT / 100;
}

static size_t batch_size(const struct heap_check *check)
{
    return MIN(1 + BATCH_MICROS / (check->run_cost + 1), BATCH_MAX_INPUTS);
}

static bool has_go(const struct module_list *modules)
{
    for (size_t i = 0; modules && i < modules->count; i++)
        if (modules->items[i]->role == MODULE_EXECUTABLE && image_is_go(&modules->items[i]->image))
            return true;
    return false;
}

// In a Go program, neither frames nor globals can be checked either.
static void do_without_allocator(struct heap_check *check, const struct runner *runner)
{
    check->lacks_allocator = true;
    check->given_up = has_go(runner->setup.modules);
    log_note(runner->setup.log, NO_ALLOCATOR_MESSAGE);
}

// False if the checker cannot be used on this target, which is no reason to stop fuzzing it.
static bool execute(struct heap_check *check, struct runner *runner, const struct input *inputs,
                    size_t count, bool fresh, struct run *runs)
{
    struct executor *checker = runner->setup.checker;
    uint64_t timeout_ms =
        MAX((uint64_t)runner_timeout_ms(runner) * TIMEOUT_FACTOR, PATIENT_TIMEOUT_MS);
    struct request request = {(uint32_t)MIN(timeout_ms, INT32_MAX),
                              check->must_finish ? NULL : runner->setup.options.stop,
                              .fresh = fresh};

    struct error why;
    uint64_t before = clock_micros(), effort = runner_effort(runner);
    check->given_up = !executor_run(checker, request, inputs, count, runs, &why);
    check->spent_us += clock_micros() - before;
    runner_set_aside(runner, effort);
    runner->stats.heap_check_ms = check->spent_us / 1000;
    if (check->given_up)
        log_note(runner->setup.log, "the heap is not checked from here on: %s", why.message);

    for (size_t i = 0; i < count && !check->given_up; i++) {
        check->spent_work += work_of(&runs[i]);
        if (runs[i].outcome == OUTCOME_LOST)
            continue;
        if (!runs[i].heap_checked && !check->lacks_allocator)
            do_without_allocator(check, runner);
        runner->stats.heap_checks += !check->given_up;
    }
    return !check->given_up;
}

// Saves the input if it has a new fault in a fresh worker too.
static bool confirm(struct heap_check *check, struct runner *runner, struct input input,
                    struct origin origin, struct error *error)
{
    struct run run;

    bool outer = check->must_finish;
    check->must_finish = true;
    bool ran = execute(check, runner, &input, 1, true, &run);
    check->must_finish = outer;
    if (!ran || !run.heap_fault)
        return true;
    uint64_t signature = signature_of(runner, run.heap_fault);
    if (!is_news(check, runner, signature))
        return true;
    map_put(&check->known, signature, 0, 0);

    struct finding finding = {FINDING_CRASH, .input = input, .origin = origin, .signal = SIGABRT,
                              .heap_fault = run.heap_fault};
    return runner_report(runner, finding, error);
}

static bool check_inputs(struct heap_check *check, struct runner *runner,
                         const struct input *inputs, const struct origin *origins, size_t count,
                         struct error *error)
{
    struct run runs[BATCH_MAX_INPUTS];
    uint64_t signatures[BATCH_MAX_INPUTS];
    uint64_t before = account_of(check, runner).checker;
    if (!execute(check, runner, inputs, count, false, runs))
        return true;
    uint64_t cost = (account_of(check, runner).checker - before) / count;
    check->run_cost = check->run_cost ? (3 * check->run_cost + cost) / 4 : cost;
    // Confirming one fault ends the life of the others.
    for (size_t i = 0; i < count; i++)
        signatures[i] = runs[i].heap_fault ? signature_of(runner, runs[i].heap_fault) : 0;
    for (size_t i = 0; i < count && !check->given_up; i++)
        if (signatures[i] && is_news(check, runner, signatures[i]) &&
            !confirm(check, runner, inputs[i], origins[i], error))
            return false;
    return true;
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
    struct account before = account_of(check, runner);
    bool affordable = (is_within_budget(check, runner, 0) && !check->entries.count) ||
                      check->sample_cost * 100 < before.campaign * SAMPLE_PERCENT;
    if (check->offered < BATCH_MAX_INPUTS || !affordable)
        return true;
    check->offered = 0;
    bool ok =
        check_inputs(check, runner, check->sample, check->sample_origins, batch_size(check), error);
    check->sample_cost += account_of(check, runner).checker - before.checker;
    return ok;
}

bool heap_check_batch(struct heap_check *check, struct runner *runner, const struct input *inputs,
                      const struct origin *origins, const struct run *runs, size_t count,
                      struct error *error)
{
    enum heap_check_mode mode = mode_of(check, runner);
    if (mode == HEAP_CHECK_OFF)
        return true;
    struct input due[BATCH_MAX_INPUTS];
    struct origin due_origins[BATCH_MAX_INPUTS];
    size_t due_count = 0;
    for (size_t i = 0; i < count; i++) {
        check->campaign_work += runs[i].branches + RUN_WORK;
        if (runs[i].outcome != OUTCOME_EXIT)
            continue;
        // The sample holds copies, so a large mutant is checked at once or not at all.
        bool large = is_large(inputs[i].size);
        if (mode == HEAP_CHECK_ALL || origins[i].seed_name ||
            (large && i == 0 && !origins[i].peer && is_within_budget(check, runner, 0))) {
            due[due_count] = inputs[i];
            due_origins[due_count++] = origins[i];
        } else if (!large && !origins[i].peer &&
                   (i == 0 || !runner->slow.is_on)) { // few slow ones will do
            offer(check, inputs[i], origins[i]);
        }
    }
    return due_count ? check_inputs(check, runner, due, due_origins, due_count, error)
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
    check->must_finish = true;
    bool ok = check->given_up || !count || check_inputs(check, runner, inputs, origins, count, error);
    check->must_finish = false;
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

bool heap_check_entry(struct heap_check *check, struct runner *runner, struct input input,
                      struct origin origin, struct error *error)
{
    if (mode_of(check, runner) != HEAP_CHECK_NEW || origin.seed_name)
        return true;
    if (is_large(input.size))
        return check_inputs(check, runner, &input, &origin, 1, error);
    while (!backlog_add(&check->entries, input, origin, runner->context))
        if (!check_entries(check, runner, error))
            return false;
    runner->stats.heap_unchecked = check->entries.count;
    return catch_up(check, runner, batch_size(check), error);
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

bool heap_check_finish(struct heap_check *check, struct runner *runner, struct error *error)
{
    struct account account = account_of(check, runner);
    // Whoever has pressed Ctrl-C is waiting.
    uint64_t share = runner_was_stopped(runner) ? 0 : account.campaign * LAST_PERCENT / 100;
    uint64_t limit = account.checker + MAX(share, LAST_MICROS);
    while (check->entries.count && account_of(check, runner).checker < limit)
        if (!check_entries(check, runner, error))
            return false;
    if (check->entries.count)
        log_note(
            runner->setup.log,
            "the heap checker has yet to see %zu of the newest entries; resuming goes on with them",
            check->entries.count);
    return true;
}

void heap_check_recall(struct heap_check *check, struct runner *runner, struct input input)
{
    struct run run;
    runner->stats.heap_faults++;
    if (mode_of(check, runner) == HEAP_CHECK_OFF ||
        !execute(check, runner, &input, 1, false, &run) || !run.heap_fault)
        return;
    map_put(&check->known, signature_of(runner, run.heap_fault), 0, 0);
    runner->has_crash = true;
}
