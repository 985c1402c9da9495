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
    for (size_t i = 0; i < BATCH_MAX_INPUTS; i++) {
        free((void *)check->entries.inputs[i].data);
        free((void *)check->sample.inputs[i].data);
    }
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
    uint64_t before = clock_micros();
    check->given_up = !executor_run(checker, request, inputs, count, runs, &why);
    check->spent_us += clock_micros() - before;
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
    if (!execute(check, runner, inputs, count, false, runs))
        return true;
    // Confirming one fault ends the life of the others.
    for (size_t i = 0; i < count; i++)
        signatures[i] = runs[i].heap_fault ? signature_of(runner, runs[i].heap_fault) : 0;
    for (size_t i = 0; i < count && !check->given_up; i++)
        if (signatures[i] && is_news(check, runner, signatures[i]) &&
            !confirm(check, runner, inputs[i], origins[i], error))
            return false;
    return true;
}

static void put(struct pending_checks *pending, uint32_t slot, struct input input,
                struct origin origin)
{
    free((void *)pending->inputs[slot].data);
    pending->inputs[slot] = (struct input){duplicate(input.data, input.size), input.size};
    pending->origins[slot] = origin;
}

// Reservoir sampling: every input since the last check has the same chance to be in the next.
static void offer(struct heap_check *check, struct input input, struct origin origin)
{
    uint32_t slot = check->offered++;
    if (slot >= BATCH_MAX_INPUTS)
        slot = random_below(&check->random, check->offered);
    if (slot < BATCH_MAX_INPUTS)
        put(&check->sample, slot, input, origin);
}

// What the checker and the campaign have cost so far, in one unit.
struct account {
    uint64_t checker, campaign;
};

static struct account account_of(const struct heap_check *check, const struct runner *runner)
{
    if (fuzzer_must_repeat(&runner->setup.options))
        return (struct account){check->spent_work, check->campaign_work};
    return (struct account){check->spent_us, runner->stats.elapsed_ms * 1000};
}

static bool check_sample(struct heap_check *check, struct runner *runner, struct error *error)
{
    struct account before = account_of(check, runner);
    bool affordable = before.checker * 100 < before.campaign * BUDGET_PERCENT ||
                      check->sample_cost * 100 < before.campaign * SAMPLE_PERCENT;
    if (check->offered < BATCH_MAX_INPUTS || !affordable)
        return true;
    check->offered = 0;
    bool ok = check_inputs(check, runner, check->sample.inputs, check->sample.origins,
                           BATCH_MAX_INPUTS, error);
    check->sample_cost += account_of(check, runner).checker - before.checker;
    return ok;
}

// The sample holds copies, so a large mutant is checked at once or not at all.
static bool affords_large(const struct heap_check *check, const struct runner *runner)
{
    struct account account = account_of(check, runner);
    return account.checker * 100 < account.campaign * BUDGET_PERCENT;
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
        bool large = is_large(inputs[i].size);
        if (mode == HEAP_CHECK_ALL || origins[i].seed_name ||
            (large && i == 0 && !origins[i].peer && affords_large(check, runner))) {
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

bool heap_check_entry(struct heap_check *check, struct runner *runner, struct input input,
                      struct origin origin, struct error *error)
{
    if (mode_of(check, runner) != HEAP_CHECK_NEW || origin.seed_name)
        return true;
    put(&check->entries, check->waiting++, input, origin);
    // A peer's name is only lent to us.
    return (check->waiting < BATCH_MAX_INPUTS && !origin.peer && !is_large(input.size)) ||
           heap_check_flush(check, runner, error);
}

bool heap_check_flush(struct heap_check *check, struct runner *runner, struct error *error)
{
    size_t count = check->given_up ? 0 : check->waiting;
    check->waiting = 0;
    check->must_finish = true;
    bool ok = !count || check_inputs(check, runner, check->entries.inputs, check->entries.origins,
                                     count, error);
    check->must_finish = false;
    return ok;
}

bool heap_check_leave_context(struct heap_check *check, struct runner *runner, struct error *error)
{
    check->offered = 0;
    return heap_check_flush(check, runner, error);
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
