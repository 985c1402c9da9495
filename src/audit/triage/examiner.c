#include "audit/triage/examiner.h"

#include <sys/param.h>

#include "audit/triage/causes.h"
#include "audit/triage/classify.h"
#include "audit/triage/marks.h"
#include "target/target.h"

enum {
    HARMLESS_RUNS = 4,    // after which an input is taken to have no bug
    CHECKER_PATIENCE = 4, // times the native time-out
    WITNESS_RETRIES = 12, // to catch a flaky crash that a run without the witness has shown
};

void examiner_open(struct examiner *examiner, struct harness *harness, const struct log *log)
{
    *examiner =
        (struct examiner){harness, symbols_open(harness->target->path), harness->checker, log};
}

void examiner_close(struct examiner *examiner)
{
    symbols_close(examiner->symbols);
}

bool examiner_must_stop(const struct examiner *examiner)
{
    return executor_must_stop(examiner->harness->native);
}

bool examiner_check(struct examiner *examiner, const struct input *inputs, size_t count,
                    struct run *runs, struct error *error)
{
    const struct executor *native = examiner->harness->native;
    struct executor *checker = examiner->checker;
    struct executor usual = *checker;
    checker->timeout_ms = (uint32_t)MIN((uint64_t)native->timeout_ms * CHECKER_PATIENCE, INT32_MAX);
    checker->stop = native->stop;
    bool ok = executor_run(checker, inputs, count, runs, error);
    checker->timeout_ms = usual.timeout_ms;
    checker->stop = usual.stop;
    return ok;
}

static bool run_witnessed(struct examiner *examiner, struct input input,
                          struct examination *examination, struct error *error)
{
    struct inquest inquest;
    bool ok = inquest_open(&inquest, examiner->harness, input, error);
    *examination = (struct examination){.run = inquest.run, .shows_bug = ok && inquest.testimony};
    if (examination->shows_bug) {
        struct scene scene;
        scene_open(&scene, inquest.testimony, examiner->symbols);
        classify_signal(&examination->diagnosis, &inquest, &scene);
        marks_find(&examination->diagnosis, examiner->symbols, &scene, inquest.last_words);
        scene_close(&scene);
    }
    inquest_close(&inquest);
    return ok;
}

// A signal that the witness misses, or that its presence averts, is still a crash.
static bool run_natively(struct examiner *examiner, struct input input,
                         struct examination *examination, struct error *error)
{
    struct executor *native = examiner->harness->native;
    if (!run_witnessed(examiner, input, examination, error))
        return false;
    struct run plain = examination->run;
    if (!examination->shows_bug && plain.outcome == OUTCOME_EXIT &&
        !executor_run(native, &input, 1, &plain, error))
        return false;
    if (plain.outcome != OUTCOME_CRASH)
        return true;
    for (int i = 0; i < WITNESS_RETRIES && !examination->shows_bug; i++)
        if (!run_witnessed(examiner, input, examination, error))
            return false;
    if (examination->shows_bug)
        return true;

    *examination = (struct examination){
        .run = plain,
        .shows_bug = true,
        .diagnosis = {.kind = plain.code == SIGABRT ? BUG_ABORT : BUG_SIGNAL, .signal = plain.code},
    };
    diagnosis_note(&examination->diagnosis, "its place could not be seen from within the target");
    marks_find(&examination->diagnosis, examiner->symbols, NULL, NULL);
    return true;
}

// A misuse of the heap explains most crashes that follow it. But a read just past a block changes
// nothing, and a common one would hide every crash that needs no wild value.
static bool explains(const struct diagnosis *misuse, const struct diagnosis *crash)
{
    return misuse->kind != BUG_HEAP_OVERFLOW || misuse->access != ACCESS_READ ||
           diagnosis_severity(crash) != SEVERITY_LOW;
}

static void weigh(struct examiner *examiner, const struct heap_fault *fault,
                  struct examination *examination)
{
    struct diagnosis misuse, *crash = &examination->diagnosis;
    classify_heap_fault(&misuse, fault, examiner->symbols);
    marks_find(&misuse, examiner->symbols, NULL, NULL);
    if (examination->shows_bug && !explains(&misuse, crash)) {
        diagnosis_note(crash, "before that, the heap checker sees %s", misuse.detail);
        return;
    }
    if (examination->shows_bug) {
        misuse.signal = crash->signal;
        diagnosis_note(&misuse, "natively it ends in: %s", bug_kind_name(crash->kind));
    }
    examination->diagnosis = misuse;
    examination->shows_bug = true;
}

bool examiner_run(struct examiner *examiner, struct input input, struct examination *examination,
                  struct error *error)
{
    if (!run_natively(examiner, input, examination, error))
        return false;
    if (!examiner->checker)
        return true;

    struct run checked;
    struct error why;
    examiner->checker->refresh(examiner->checker);
    bool ran = examiner_check(examiner, &input, 1, &checked, &why);
    if (examiner_must_stop(examiner)) {
        *examination = (struct examination){.run.outcome = OUTCOME_LOST};
    } else if (!ran) {
        log_note(examiner->log, "crashes are examined without the heap checker: %s", why.message);
        examiner->checker = NULL;
    } else if (checked.outcome == OUTCOME_CRASH && checked.heap_fault) {
        weigh(examiner, checked.heap_fault, examination);
    } else if (checked.outcome == OUTCOME_EXIT && !checked.heap_checked) {
        examiner->checker = NULL; // it cannot find the target's allocator
    }
    return true;
}

bool examiner_insist(struct examiner *examiner, struct input input, struct examination *examination,
                     struct error *error)
{
    for (int runs = 1; examiner_run(examiner, input, examination, error); runs++)
        if (examination->shows_bug || examination->run.outcome != OUTCOME_EXIT ||
            runs == HARMLESS_RUNS)
            return true;
    return false;
}

bool examination_confirms(const struct examination *examination, const struct diagnosis *diagnosis)
{
    const struct diagnosis *found = &examination->diagnosis;
    return examination->shows_bug && found->kind == diagnosis->kind &&
           found->access == diagnosis->access && found->by_checker == diagnosis->by_checker &&
           cause_shares_mark(&found->cause, &diagnosis->cause);
}
