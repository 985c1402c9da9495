#include "triage/replayer.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "backends/native/rust.h"
#include "exec/session_player.h"
#include "model/program.h"
#include "sandbox/scratch.h"
#include "store/names.h"
#include "triage/classify.h"
#include "triage/hang.h"
#include "triage/marks.h"
#include "triage/out_of_memory.h"
#include "triage/panic.h"

enum {
    HARMLESS_RUNS = 4,    // after which an input is taken to have no bug
    CHECKER_PATIENCE = 4, // times the native time-out
    HASTY_MS = 60,        // beyond twice the target's start
    CRASH_HANDLER_RETRIES =
        12, // to catch a flaky crash that a run without the crash handler has shown
};

void replayer_open(struct replayer *replayer, struct target *target, const struct log *log)
{
    *replayer = (struct replayer){target, symbols_open(target->program.path), target->checker, log,
                                  .request = target->request};
    symbols_set_scratch(replayer->symbols, target->scratch.directory);
}

void replayer_close(struct replayer *replayer)
{
    symbols_close(replayer->symbols);
    causes_close(&replayer->hangs);
}

bool replayer_must_stop(const struct replayer *replayer)
{
    return request_is_stopped(&replayer->request);
}

bool replayer_check(struct replayer *replayer, const struct input *inputs, size_t count, bool fresh,
                    struct run *runs, struct error *error)
{
    struct request request = replayer->request;
    request.timeout_ms = (uint32_t)MIN((uint64_t)request.timeout_ms * CHECKER_PATIENCE, INT32_MAX);
    request.fresh = fresh;
    request.observer = replayer->observer;
    return executor_run(replayer->checker, request, inputs, count, runs, error);
}

static bool diagnose(struct diagnosis *diagnosis, const struct replayer *replayer,
                     const struct inspection *inspection, const struct crashed_process *crashed)
{
    struct symbols *symbols = replayer->symbols;
    const struct run *run = &inspection->run;
    bool exits = run->outcome == OUTCOME_EXIT;
    bool is_chosen = exits && replayer->target->config->crash_exits.has[(uint8_t)run->code];
    bool may_panic =
        !exits || is_chosen || run->code == RUST_PANIC_STATUS || inspection_has_signal(inspection);
    if (panic_diagnose_go(diagnosis, inspection, crashed, symbols, inspection->program) ||
        (may_panic && panic_diagnose_rust(diagnosis, inspection, crashed, symbols)))
        return true;
    if (inspection_has_signal(inspection))
        classify_signal(diagnosis, inspection, crashed);
    else if (is_chosen)
        classify_exit(diagnosis, inspection, crashed);
    else
        return false;
    struct fatal_message words = fatal_message_find(inspection->errors);
    marks_find(diagnosis, symbols, crashed, &words);
    return true;
}

static bool study(struct diagnosis *diagnosis, const struct replayer *replayer,
                  struct inspection *inspection)
{
    if (run_is_flood(&inspection->run)) {
        out_of_memory_diagnose(diagnosis, inspection, replayer->symbols);
        return true;
    }
    if (!inspection->dump)
        return diagnose(diagnosis, replayer, inspection, NULL);
    struct crashed_process crashed;
    crashed_process_open(&crashed, inspection->dump, replayer->symbols);
    bool shows_bug = diagnose(diagnosis, replayer, inspection, &crashed);
    crashed_process_close(&crashed);
    return shows_bug;
}

static void take_hang(struct examination *examination, const struct replayer *replayer,
                      const struct hang_observer *hang)
{
    if (examination->shows_bug || examination->run.outcome != OUTCOME_HANG || !replayer->hang_ms)
        return;
    examination->diagnosis = hang_diagnosis(hang, &examination->run, replayer->request.timeout_ms);
    examination->diagnosis.schedule = replayer->request.schedule;
    examination->may_be_deadlock = hang->waits_for_thread;
    examination->shows_bug = true;
}

static bool run_inspected(struct replayer *replayer, struct input input,
                          struct examination *examination, struct error *error)
{
    struct inspection inspection;
    struct diagnosis diagnosis;
    struct hang_observer hang;
    struct request request = replayer->request;
    hang_observer_open(&hang, replayer->symbols, replayer->observer);
    request.observer = replayer->hang_ms ? &hang.observer : NULL;
    bool ok = inspection_open(&inspection, &replayer->target->setup, request, input,
                              replayer->expects_flood, error);
    *examination = (struct examination){
        inspection.run, .shows_bug = ok && study(&diagnosis, replayer, &inspection)};
    if (examination->shows_bug)
        examination->diagnosis = diagnosis;
    replayer->expects_flood = run_is_flood(&inspection.run);
    if (examination->shows_bug && replayer->observer && inspection.dump && !replayer->expects_flood)
        ok = inspection_show(&inspection, &replayer->target->setup, input, replayer->observer,
                             error);
    take_hang(examination, replayer, &hang);
    inspection_close(&inspection);
    return ok;
}

// A signal that the crash handler misses, or that its presence averts, is still a crash.
static bool run_natively(struct replayer *replayer, struct input input,
                         struct examination *examination, struct error *error)
{
    struct executor *native = replayer->target->native;
    if (!run_inspected(replayer, input, examination, error))
        return false;
    struct run plain = examination->run;
    if (!examination->shows_bug && plain.outcome == OUTCOME_EXIT &&
        !executor_run(native, replayer->request, &input, 1, &plain, error))
        return false;
    if (plain.outcome != OUTCOME_CRASH)
        return true;
    for (int i = 0; i < CRASH_HANDLER_RETRIES && !examination->shows_bug; i++)
        if (!run_inspected(replayer, input, examination, error))
            return false;
    if (examination->shows_bug)
        return true;

    *examination =
        (struct examination){plain, true, .diagnosis = diagnose_unseen(&plain, replayer->symbols)};
    return true;
}

static bool run_scheduled(struct replayer *replayer, struct input input,
                          struct examination *examination, struct error *error)
{
    struct target *target = replayer->target;
    struct request request = replayer->request;
    request.timeout_ms = (uint32_t)MIN((uint64_t)request.timeout_ms * CHECKER_PATIENCE, INT32_MAX);
    struct hang_observer hang;
    hang_observer_open(&hang, replayer->symbols, replayer->observer);
    request.observer = replayer->hang_ms ? &hang.observer : NULL;
    *examination = (struct examination){0};
    struct run *run = &examination->run;
    if (!executor_run(target->scheduled, request, &input, 1, run, error))
        return false;
    if (run->is_deadlock)
        take_hang(examination, replayer, &hang);
    if (run->outcome != OUTCOME_CRASH)
        return true;
    struct inspection inspection = {*run, (struct crash_dump *)run->dump, .errors = (char[]){""}};
    snprintf(inspection.program, sizeof inspection.program, "%s", target->program.path);
    if (!run->dump || !study(&examination->diagnosis, replayer, &inspection))
        examination->diagnosis = diagnose_unseen(run, replayer->symbols);
    examination->diagnosis.schedule = request.schedule;
    return examination->shows_bug = true;
}

// Only the translator can tell that nothing will wake the threads. Natively, a deadlock is a wait
// like any other, or the end of a session.
static void seek_deadlock(struct replayer *replayer, struct input input,
                          struct examination *examination)
{
    struct examination scheduled;
    struct error ignored; // then the native run stands
    replayer->request.schedule = USUAL_SCHEDULE;
    if (replayer->hang_ms && run_scheduled(replayer, input, &scheduled, &ignored) &&
        scheduled.run.is_deadlock)
        *examination = scheduled;
    replayer->request.schedule = 0;
}

// The translator skips sleeps, and can say how long a native run needs for them.
static bool run_with_sleeps(struct replayer *replayer, struct input input, uint32_t skipped_ms,
                            struct examination *examination, struct error *error)
{
    replayer->request.wait_ms = MIN(skipped_ms, MAX_WAIT_MS);
    bool ok = run_natively(replayer, input, examination, error);
    replayer->request.wait_ms = 0;
    return ok;
}

static bool have_one_culprit(const struct stack *one, const struct stack *other)
{
    struct code_place a = one->places[one->culprit], b = other->places[other->culprit];
    return a.path && b.path && a.address == b.address && strcmp(a.path, b.path) == 0;
}

// A misuse of the heap explains most crashes that follow it. But a read just past a block changes
// nothing, and a common one would hide every crash that needs no wild value. An uninitialised
// value is commoner still, so it explains only a crash in the same place.
static bool explains(const struct diagnosis *misuse, const struct diagnosis *crash)
{
    if (misuse->kind == BUG_UNINITIALISED)
        return have_one_culprit(&misuse->where, &crash->where);
    if (misuse->kind >= BUG_MISMATCHED_FREE && misuse->kind <= BUG_SYSCALL_BUFFER)
        return false;
    return !reads_out_of_bounds(misuse->kind, misuse->access) ||
           diagnosis_severity(crash) != SEVERITY_LOW;
}

static void weigh(struct replayer *replayer, const struct heap_fault *fault,
                  struct examination *examination)
{
    struct diagnosis misuse, *crash = &examination->diagnosis;
    classify_heap_fault(&misuse, fault, replayer->symbols);
    marks_find(&misuse, replayer->symbols, NULL, NULL);
    examination->shows_bug &= !bug_kind_hangs(crash->kind);
    if (examination->shows_bug && misuse.kind == BUG_STACK_BUFFER_OVERFLOW && !fault->size &&
        cause_shares_mark(&misuse.cause, &crash->cause))
        return; // it reproduces without the checker
    if (examination->shows_bug && !explains(&misuse, crash)) {
        diagnosis_note(crash, "before that, the heap checker reports: %s", misuse.detail);
        return;
    }
    if (examination->shows_bug) {
        misuse.signal = crash->signal;
        diagnosis_note(&misuse, "natively it ends in: %s", bug_kind_name(crash->kind));
    }
    examination->diagnosis = misuse;
    examination->shows_bug = true;
}

// A run that fills memory would only do so again. Without an allocator the checker sees only the
// stack and the globals: overflows of either, and uninitialised locals. Those are not worth a run
// for every panic.
static bool is_worth_checking(const struct replayer *replayer,
                              const struct examination *examination)
{
    if (!replayer->checker || run_is_flood(&examination->run))
        return false;
    return !replayer->lacks_allocator || examination->diagnosis.kind != BUG_PANIC;
}

// Adds what the translator can tell to the result of a native run.
static bool examine_further(struct replayer *replayer, struct input input,
                            struct examination *examination, struct error *error)
{
    if (examination->may_be_deadlock)
        seek_deadlock(replayer, input, examination);
    if (!is_worth_checking(replayer, examination))
        return true;

    struct run checked;
    struct error why;

    bool ran = replayer_check(replayer, &input, 1, true, &checked, &why);
    if (replayer_must_stop(replayer)) {
        *examination = (struct examination){.run.outcome = OUTCOME_LOST};
    } else if (!ran) {
        log_note(replayer->log, "crashes are examined without the heap checker: %s", why.message);
        replayer->checker = NULL;
    } else if (checked.outcome == OUTCOME_CRASH && checked.heap_fault) {
        weigh(replayer, checked.heap_fault, examination);
    } else if (checked.is_deadlock && !examination->shows_bug) {
        seek_deadlock(replayer, input, examination);
    } else if (checked.outcome == OUTCOME_CRASH && checked.skipped_ms &&
               (!examination->shows_bug || bug_kind_hangs(examination->diagnosis.kind))) {
        return run_with_sleeps(replayer, input, checked.skipped_ms, examination, error);
    }
    replayer->lacks_allocator |= ran && checked.outcome != OUTCOME_LOST && !checked.heap_checked;
    return true;
}

bool replayer_run(struct replayer *replayer, struct input input, struct examination *examination,
                  struct error *error)
{
    if (replayer->request.schedule)
        return run_scheduled(replayer, input, examination, error);
    return run_natively(replayer, input, examination, error) &&
           examine_further(replayer, input, examination, error);
}

// With `hang_ms` or in haste, and without the heap checker.
static bool run_hang(struct replayer *replayer, struct input input, struct examination *examination,
                     struct error *error)
{
    if (replayer->request.schedule)
        return run_scheduled(replayer, input, examination, error);
    struct request usual = replayer->request;
    uint64_t hasty_ms = HASTY_MS + 2 * replayer->target->executor->start_us / 1000;
    replayer->request.timeout_ms =
        (uint32_t)MIN(replayer->hang_ms, replayer->is_hasty ? hasty_ms : UINT32_MAX);
    replayer->request.is_punctual = replayer->is_hasty;
    bool ok = run_inspected(replayer, input, examination, error);
    bool is_over = takes_sessions(&replayer->target->setup) && !examination->shows_bug;
    if (ok && (examination->may_be_deadlock || (is_over && !replayer->is_hasty)))
        seek_deadlock(replayer, input, examination);
    replayer->request = usual;
    return ok;
}

bool replayer_repeat(struct replayer *replayer, struct input input,
                     const struct diagnosis *diagnosis, struct examination *examination,
                     struct error *error)
{
    replayer->request.schedule = diagnosis->schedule;
    return (bug_kind_hangs(diagnosis->kind) ? run_hang : replayer_run)(replayer, input, examination,
                                                                       error);
}

bool replayer_repeat_briefly(struct replayer *replayer, struct input input,
                             const struct diagnosis *diagnosis, struct examination *examination,
                             struct error *error)
{
    if (diagnosis->schedule || bug_kind_hangs(diagnosis->kind))
        return replayer_repeat(replayer, input, diagnosis, examination, error);
    replayer->request.schedule = 0;
    if (!diagnosis->by_checker)
        return run_natively(replayer, input, examination, error) &&
               (examination_confirms(examination, diagnosis) ||
                examine_further(replayer, input, examination, error));
    *examination = (struct examination){0};
    return examine_further(replayer, input, examination, error);
}

bool replayer_insist(struct replayer *replayer, struct input input, struct examination *examination,
                     struct error *error)
{
    for (int runs = 1; replayer_run(replayer, input, examination, error); runs++)
        if (examination->shows_bug || examination->run.outcome != OUTCOME_EXIT ||
            runs == HARMLESS_RUNS)
            return true;
    return false;
}

// By AFL's folder, or by the name that we give a minimised one.
bool is_saved_as_hang(const char *path)
{
    return fnmatch("?(*/)@(hangs?(.*([!/]))/|hang-|deadlock-)*([!/])", path, FNM_EXTMATCH) == 0;
}

// Most hangs are in a loop that an earlier one has shown, and are not waited for.
static bool run_saved_hang(struct replayer *replayer, struct input input,
                           struct examination *examination, struct error *error)
{
    const struct diagnosis *found = &examination->diagnosis;
    if (replayer->hangs.bug_count) {
        replayer->is_hasty = true;
        bool ok = run_hang(replayer, input, examination, error);
        replayer->is_hasty = false;
        if (!ok || (examination->shows_bug && (found->kind == BUG_DEADLOCK ||
                                               causes_include(&replayer->hangs, &found->cause))))
            return ok;
    }
    if (!run_hang(replayer, input, examination, error))
        return false;
    if (examination->shows_bug && bug_kind_hangs(found->kind))
        causes_add(&replayer->hangs, &found->cause);
    return true;
}

bool replayer_run_saved(struct replayer *replayer, const char *path, struct input input,
                        uint32_t schedule, struct examination *examination, struct error *error)
{
    uint32_t typed = replayer->target->request.schedule;
    replayer->request.schedule = typed ? typed : schedule ? schedule : name_schedule(path);
    return (replayer->hang_ms && is_saved_as_hang(path) ? run_saved_hang : replayer_insist)(
        replayer, input, examination, error);
}

bool examination_confirms(const struct examination *examination, const struct diagnosis *diagnosis)
{
    const struct diagnosis *found = &examination->diagnosis;
    return examination->shows_bug && found->kind == diagnosis->kind &&
           found->access == diagnosis->access && found->by_checker == diagnosis->by_checker &&
           cause_shares_mark(&found->cause, &diagnosis->cause);
}
