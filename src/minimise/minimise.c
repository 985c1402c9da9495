#include "minimise/minimise.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/random.h"
#include "coverage/bucket.h"
#include "exec/native/inspection.h"

enum {
    // A candidate that takes this many times as long as the crash did is given up.
    PATIENCE_FACTOR = 5,
    LEAST_PATIENCE_MS = 1000,
    // Runs that fill all the memory that is allowed. The first of them remove the most.
    MAX_FLOODS = 8,
};

struct crash_test {
    struct replayer *replayer;
    const struct diagnosis *diagnosis;
    bool sieves; // a batch under a fast executor picks the candidates that are worth examining
    unsigned floods;
};

static bool sieve(const struct crash_test *test, const struct input *inputs, size_t count,
                  struct run *runs, struct error *error)
{
    struct executor *executor = test->replayer->target->executor;
    return test->diagnosis->by_checker && test->replayer->checker
               ? replayer_check(test->replayer, inputs, count, runs, error)
               : executor_run(executor, inputs, count, runs, error);
}

static bool check_crash(void *context, const struct input *candidates, size_t count, size_t *first,
                        struct error *error)
{
    struct crash_test *test = context;
    struct run runs[BATCH_MAX_INPUTS];
    if (test->sieves && !sieve(test, candidates, count, runs, error))
        return false;
    for (*first = 0; *first < count; ++*first) {
        if (test->floods >= MAX_FLOODS || (test->sieves && runs[*first].outcome != OUTCOME_CRASH))
            continue;
        struct examination examination;
        if (!replayer_run(test->replayer, candidates[*first], &examination, error))
            return false;
        test->floods += diagnosis_is_flood(test->diagnosis) && run_is_flood(&examination.run);
        if (examination_confirms(&examination, test->diagnosis))
            break;
    }
    return true;
}

static bool shrink_crash(struct shrink *shrink, struct crash_test *test, struct error *error)
{
    shrink->test = check_crash;
    shrink->context = test;
    bool ok = shrink_run(shrink, error);
    shrink->context = NULL;
    if (test->floods >= MAX_FLOODS)
        log_note(test->replayer->log, "minimising ends after %d runs that reach the memory limit",
                 MAX_FLOODS);
    return ok;
}

bool minimise_crash(struct shrink *shrink, struct replayer *replayer,
                    const struct diagnosis *diagnosis, struct error *error)
{
    struct executor *executor = replayer->target->executor, *native = replayer->target->native;
    struct crash_test test = {replayer, diagnosis, .sieves = false};
    if (diagnosis_is_flood(diagnosis))
        return shrink_crash(shrink, &test, error);

    struct input original = {shrink->data, shrink->size};
    uint64_t started = clock_micros();
    struct run sieved, plain;
    if (!sieve(&test, &original, 1, &sieved, error) ||
        !executor_run(native, &original, 1, &plain, error))
        return false;
    test.sieves = sieved.outcome == OUTCOME_CRASH;

    uint32_t usual_ms = native->timeout_ms;
    uint64_t patience_ms = LEAST_PATIENCE_MS + (clock_micros() - started) / 1000 * PATIENCE_FACTOR;
    executor->timeout_ms = native->timeout_ms = (uint32_t)MIN(patience_ms, usual_ms);
    bool ok = shrink_crash(shrink, &test, error);
    executor->timeout_ms = native->timeout_ms = usual_ms;
    return ok;
}

// One at a time: a second hang in a batch would be a long wait for nothing.
static bool check_hang(void *context, const struct input *candidates, size_t count, size_t *first,
                       struct error *error)
{
    struct executor *executor = context;
    for (*first = 0; *first < count; ++*first) {
        struct run run;
        if (!executor_run(executor, &candidates[*first], 1, &run, error))
            return false;
        if (run.outcome == OUTCOME_HANG)
            break;
    }
    return true;
}

bool minimise_hang(struct shrink *shrink, struct executor *executor, struct error *error)
{
    shrink->test = check_hang;
    shrink->context = executor;
    return shrink_run(shrink, error);
}

struct path_test {
    struct executor *executor;
    bool edges_only;
    uint64_t path;
};

static uint64_t path_of(const struct run *run, bool edges_only)
{
    uint64_t sum = edges_only ? 0 : path_hash(run->edges);
    for (uint32_t i = 0; edges_only && i < run->edges.count; i++)
        sum += scramble(run->edges.hits[i].id + 1ULL);
    return sum ^ scramble((uint64_t)run->outcome << 32 | (uint32_t)run->code);
}

static bool check_path(void *context, const struct input *candidates, size_t count, size_t *first,
                       struct error *error)
{
    const struct path_test *test = context;
    struct run runs[BATCH_MAX_INPUTS];
    if (!executor_run(test->executor, candidates, count, runs, error))
        return false;
    *first = 0;
    while (*first < count && path_of(&runs[*first], test->edges_only) != test->path)
        ++*first;
    return true;
}

bool minimise_path(struct shrink *shrink, struct executor *executor, bool edges_only,
                   struct error *error)
{
    struct input twice[] = {{shrink->data, shrink->size}, {shrink->data, shrink->size}};
    struct run runs[2];
    if (!executor_run(executor, twice, 2, runs, error))
        return false;
    if (runs[0].outcome == OUTCOME_LOST || runs[1].outcome == OUTCOME_LOST) {
        const char *why = runs[0].why_lost ? runs[0].why_lost : runs[1].why_lost;
        return !why || fail(error, "%s", why);
    }
    struct path_test test = {executor, edges_only, path_of(&runs[0], edges_only)};
    if (path_of(&runs[1], edges_only) != test.path)
        return fail(error, "two runs of the input take different paths, so there is none to keep; "
                           "try --edges-only, or --skip-module for the part that varies");

    shrink->test = check_path;
    shrink->context = &test;
    bool ok = shrink_run(shrink, error);
    shrink->context = NULL;
    return ok;
}
