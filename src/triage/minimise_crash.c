#include "triage/minimise_crash.h"

#include <sys/param.h>

#include "backends/native/inspection.h"
#include "base/clock.h"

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
               ? replayer_check(test->replayer, inputs, count, false, runs, error)
               : executor_run(executor, test->replayer->request, inputs, count, runs, error);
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
        if (!replayer_repeat(test->replayer, candidates[*first], test->diagnosis, &examination,
                             error))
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
    struct request *request = &replayer->request;
    struct crash_test test = {replayer, diagnosis, .sieves = false};
    request->schedule = diagnosis->schedule;
    if (diagnosis_is_flood(diagnosis) || diagnosis->schedule || diagnosis->kind == BUG_HANG)
        return shrink_crash(shrink, &test, error);

    struct input original = {shrink->data, shrink->size};
    uint64_t started = clock_micros();
    struct run sieved, plain;
    if (!sieve(&test, &original, 1, &sieved, error) ||
        !executor_run(replayer->target->native, *request, &original, 1, &plain, error))
        return false;
    test.sieves = sieved.outcome == OUTCOME_CRASH;

    uint32_t usual_ms = request->timeout_ms;
    uint64_t patience_ms = LEAST_PATIENCE_MS + (clock_micros() - started) / 1000 * PATIENCE_FACTOR;
    request->timeout_ms = (uint32_t)MIN(patience_ms, usual_ms);
    bool ok = shrink_crash(shrink, &test, error);
    request->timeout_ms = usual_ms;
    return ok;
}
