#include "triage/replayer.h"

#include <sys/param.h>

#include "exec/native/rust.h"
#include "model/program.h"
#include "sandbox/scratch.h"
#include "triage/causes.h"
#include "triage/classify.h"
#include "triage/marks.h"
#include "triage/out_of_memory.h"
#include "triage/panic.h"

enum {
    HARMLESS_RUNS = 4,    // after which an input is taken to have no bug
    CHECKER_PATIENCE = 4, // times the native time-out
    WITNESS_RETRIES = 12, // to catch a flaky crash that a run without the witness has shown
};

void examiner_open(struct examiner *examiner, struct harness *harness, const struct log *log)
{
    *examiner = (struct examiner){harness, symbols_open(harness->target->path), harness->checker,
                                  .log = log};
    symbols_set_scratch(examiner->symbols, harness->scratch->directory);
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

static bool diagnose(struct diagnosis *diagnosis, const struct examiner *examiner,
                     const struct inquest *inquest, const struct scene *scene)
{
    struct symbols *symbols = examiner->symbols;
    const struct run *run = &inquest->run;
    bool exits = run->outcome == OUTCOME_EXIT;
    bool is_chosen = exits && examiner->harness->options->crash_exits.has[(uint8_t)run->code];
    bool may_panic =
        !exits || is_chosen || run->code == RUST_PANIC_STATUS || inquest_has_signal(inquest);
    if (panic_diagnose_go(diagnosis, inquest, scene, symbols, inquest->program) ||
        (may_panic && panic_diagnose_rust(diagnosis, inquest, scene, symbols)))
        return true;
    if (inquest_has_signal(inquest))
        classify_signal(diagnosis, inquest, scene);
    else if (is_chosen)
        classify_exit(diagnosis, inquest, scene);
    else
        return false;
    struct last_words words = last_words_find(inquest->errors);
    marks_find(diagnosis, symbols, scene, &words);
    return true;
}

static bool study(struct diagnosis *diagnosis, const struct examiner *examiner,
                  struct inquest *inquest)
{
    if (run_is_flood(&inquest->run)) {
        out_of_memory_diagnose(diagnosis, inquest, examiner->symbols);
        return true;
    }
    if (!inquest->testimony)
        return diagnose(diagnosis, examiner, inquest, NULL);
    struct scene scene;
    scene_open(&scene, inquest->testimony, examiner->symbols);
    bool shows_bug = diagnose(diagnosis, examiner, inquest, &scene);
    scene_close(&scene);
    return shows_bug;
}

static bool run_witnessed(struct examiner *examiner, struct input input,
                          struct examination *examination, struct error *error)
{
    struct inquest inquest;
    struct diagnosis diagnosis;
    bool ok = inquest_open(&inquest, examiner->harness, input, examiner->expects_flood, error);
    *examination =
        (struct examination){inquest.run, .shows_bug = ok && study(&diagnosis, examiner, &inquest)};
    if (examination->shows_bug)
        examination->diagnosis = diagnosis;
    examiner->expects_flood = run_is_flood(&inquest.run);
    inquest_close(&inquest);
    return ok;
}

static struct diagnosis diagnose_unseen(const struct run *run, struct symbols *symbols)
{
    static const enum bug_kind kinds[] = {[CRASH_SIGNAL] = BUG_SIGNAL,
                                          [CRASH_EXIT] = BUG_EXIT,
                                          [CRASH_PANIC] = BUG_PANIC,
                                          [CRASH_MEMORY] = BUG_OUT_OF_MEMORY};
    struct diagnosis diagnosis = {.kind = kinds[run->crash], .exit_status = run->exit_status};
    if (run->crash == CRASH_SIGNAL)
        diagnosis.signal = run->code;
    if (diagnosis.signal == SIGABRT)
        diagnosis.kind = BUG_ABORT;
    diagnosis_note(&diagnosis, "its place could not be seen from within the target");
    marks_find(&diagnosis, symbols, NULL, NULL);
    return diagnosis;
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

    *examination = (struct examination){plain, true, diagnose_unseen(&plain, examiner->symbols)};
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
    if (examination->shows_bug && misuse.kind == BUG_STACK_BUFFER_OVERFLOW &&
        cause_shares_mark(&misuse.cause, &crash->cause))
        return; // it reproduces without the checker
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

// A run that fills memory would only do so again. Without an allocator the checker sees only
// overflows on the stack, which explain no panic.
static bool is_worth_checking(const struct examiner *examiner,
                              const struct examination *examination)
{
    if (!examiner->checker || run_is_flood(&examination->run))
        return false;
    return !examiner->lacks_allocator || examination->diagnosis.kind != BUG_PANIC;
}

bool examiner_run(struct examiner *examiner, struct input input, struct examination *examination,
                  struct error *error)
{
    if (!run_natively(examiner, input, examination, error))
        return false;
    if (!is_worth_checking(examiner, examination))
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
    }
    examiner->lacks_allocator |= ran && checked.outcome != OUTCOME_LOST && !checked.heap_checked;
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
