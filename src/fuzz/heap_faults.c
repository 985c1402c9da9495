#include "fuzz/heap_faults.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/random.h"

enum {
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

enum heap_check_mode heap_faults_mode(const struct heap_faults *faults, const struct runner *runner)
{
    return runner->setup.checker && !faults->given_up ? runner->setup.options.heap_check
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

static bool is_news(const struct heap_faults *faults, const struct runner *runner,
                    uint64_t signature)
{
    return runner->stats.heap_faults < MAX_SAVED &&
           map_get(&faults->known, signature, 0) == MAP_ABSENT;
}

uint64_t heap_faults_plain_work(const struct run *run)
{
    return run->branches + RUN_WORK;
}

static uint64_t work_of(const struct run *run)
{
    bool keeps_worker = run->outcome == OUTCOME_EXIT ||
                        (run->heap_fault && run->heap_fault->kind == HEAP_UNINITIALISED);
    return heap_faults_plain_work(run) * SLOWDOWN + (keeps_worker ? 0 : WORKER_WORK);
}

uint64_t heap_faults_cost(const struct heap_faults *faults, const struct runner *runner)
{
    return fuzzer_must_repeat(&runner->setup.options) ? faults->spent_work / BRANCHES_PER_MICRO
                                                      : faults->spent_us;
}

static bool has_go(const struct module_list *modules)
{
    for (size_t i = 0; modules && i < modules->count; i++)
        if (modules->items[i]->role == MODULE_EXECUTABLE && image_is_go(&modules->items[i]->image))
            return true;
    return false;
}

// In a Go program, neither frames nor globals can be checked either.
static void do_without_allocator(struct heap_faults *faults, const struct runner *runner)
{
    faults->lacks_allocator = true;
    faults->given_up = has_go(runner->setup.modules);
    log_note(runner->setup.log, NO_ALLOCATOR_MESSAGE);
}

static struct request request_of(const struct runner *runner, bool must_finish)
{
    uint64_t timeout_ms = (uint64_t)runner_timeout_ms(runner) * TIMEOUT_FACTOR;
    return (struct request){(uint32_t)MIN(MAX(timeout_ms, PATIENT_TIMEOUT_MS), INT32_MAX),
                            .stop = must_finish ? NULL : runner->setup.options.stop};
}

// False if the checker cannot be used on this target, which is no reason to stop fuzzing it.
static bool execute(struct heap_faults *faults, struct runner *runner, struct request request,
                    const struct input *inputs, size_t count, struct run *runs)
{
    struct executor *checker = runner->setup.checker;
    struct error why;
    uint64_t before = clock_micros(), effort = runner_effort(runner);
    faults->given_up = !executor_run(checker, request, inputs, count, runs, &why);
    faults->spent_us += clock_micros() - before;
    runner_set_aside(runner, effort);
    runner->stats.heap_check_ms = faults->spent_us / 1000;
    if (faults->given_up)
        log_note(runner->setup.log, "the heap is not checked from here on: %s", why.message);

    for (size_t i = 0; i < count && !faults->given_up; i++) {
        faults->spent_work += work_of(&runs[i]);
        if (runs[i].outcome == OUTCOME_LOST)
            continue;
        if (!runs[i].heap_checked && !faults->lacks_allocator)
            do_without_allocator(faults, runner);
        runner->stats.heap_checks += !faults->given_up;
    }
    return !faults->given_up;
}

// Saves the input if it has a new fault in a fresh worker too.
static bool confirm(struct heap_faults *faults, struct runner *runner, struct input input,
                    struct origin origin, struct error *error)
{
    struct request request = request_of(runner, true);
    request.fresh = true;
    struct run run;
    if (!execute(faults, runner, request, &input, 1, &run) || !run.heap_fault)
        return true;
    uint64_t signature = signature_of(runner, run.heap_fault);
    if (!is_news(faults, runner, signature))
        return true;
    map_put(&faults->known, signature, 0, 0);

    struct finding finding = {FINDING_CRASH, .input = input, .origin = origin, .signal = SIGABRT,
                              .heap_fault = run.heap_fault};
    return runner_report(runner, finding, error);
}

bool heap_faults_seek(struct heap_faults *faults, struct runner *runner, const struct input *inputs,
                      const struct origin *origins, size_t count, bool must_finish,
                      struct error *error)
{
    struct run runs[BATCH_MAX_INPUTS];
    uint64_t signatures[BATCH_MAX_INPUTS];
    uint64_t before = heap_faults_cost(faults, runner);
    if (!execute(faults, runner, request_of(runner, must_finish), inputs, count, runs))
        return true;
    uint64_t cost = (heap_faults_cost(faults, runner) - before) / count;
    faults->run_cost = faults->run_cost ? (3 * faults->run_cost + cost) / 4 : cost;
    // Confirming one fault ends the life of the others.
    for (size_t i = 0; i < count; i++)
        signatures[i] = runs[i].heap_fault ? signature_of(runner, runs[i].heap_fault) : 0;
    for (size_t i = 0; i < count && !faults->given_up; i++)
        if (signatures[i] && is_news(faults, runner, signatures[i]) &&
            !confirm(faults, runner, inputs[i], origins[i], error))
            return false;
    return true;
}

void heap_faults_recall(struct heap_faults *faults, struct runner *runner, struct input input)
{
    struct run run;
    runner->stats.heap_faults++;
    if (heap_faults_mode(faults, runner) == HEAP_CHECK_OFF ||
        !execute(faults, runner, request_of(runner, false), &input, 1, &run) || !run.heap_fault)
        return;
    map_put(&faults->known, signature_of(runner, run.heap_fault), 0, 0);
    runner->has_crash = true;
}

void heap_faults_close(struct heap_faults *faults)
{
    map_close(&faults->known);
}
