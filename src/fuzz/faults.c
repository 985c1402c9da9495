#include "fuzz/faults.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"

enum {
    MAX_CRASHES = 10000, // saved of each kind, as in AFL++
    MAX_HANGS = 500,
    NATIVE_TIMEOUT_FACTOR = 3, // times the patient time-out and the target's start
    RETRY_EXECS = 16384,       // between retries, so that a false alarm cannot mask a real fault
    CHECK_GRANT_MS = 2000,     // for second looks at time-outs, and beyond that
    CHECK_PERCENT = 3,         // this share of the campaign's time; as much again for lost runs
    // Lost runs have no edges to tell their crashes apart. After so many alike, ever fewer are
    // kept.
    LOST_CRASHES_KEPT = 16,
};

static bool is_affordable(uint64_t spent_ms, const struct runner *runner)
{
    return spent_ms < CHECK_GRANT_MS + runner->stats.elapsed_ms * CHECK_PERCENT / 100;
}

bool faults_afford_hang(const struct faults *faults, const struct runner *runner)
{
    return is_affordable(faults->hang_check_ms, runner);
}

static bool is_unfamiliar(const struct fault_record *record, struct edge_set edges, uint64_t execs)
{
    return fault_map_is_new(&record->confirmed, edges) &&
           (execs >= record->next_retry || fault_map_is_new(&record->refuted, edges));
}

bool faults_want(const struct faults *faults, const struct runner *runner, const struct run *run)
{
    const struct fuzzer_stats *stats = &runner->stats;
    if (run->outcome == OUTCOME_HANG)
        return stats->hangs < MAX_HANGS && is_unfamiliar(&faults->hangs, run->edges, stats->execs);
    if (stats->crashes >= MAX_CRASHES)
        return false;
    if (run->outcome == OUTCOME_CRASH)
        return is_unfamiliar(&faults->crashes[run->code % NSIG], run->edges, stats->execs);
    return run->why_lost && (run->code || is_affordable(faults->loss_check_ms, runner));
}

// Returns whether no refuted fault looked like this one.
static bool refute(struct fault_record *record, struct edge_set edges, uint64_t execs)
{
    record->next_retry = execs + RETRY_EXECS;
    bool is_new = fault_map_is_new(&record->refuted, edges);
    if (is_new)
        fault_map_add(&record->refuted, edges);
    return is_new;
}

// Crashes.

// Slurm and systemd stop a job by signalling each of its processes, the target's among them.
static bool was_stopped_with_us(const struct runner *runner, const struct run *run)
{
    return runner_was_stopped(runner) && run->outcome == OUTCOME_CRASH &&
           run->code == *runner->setup.options.stop;
}

uint32_t faults_native_timeout_ms(const struct runner *runner)
{
    uint64_t patient_ms =
        MAX(runner->stats.timeout_ms, PATIENT_TIMEOUT_MS) + runner->setup.executor->start_us / 1000;
    return (uint32_t)MIN(patient_ms * NATIVE_TIMEOUT_FACTOR, INT32_MAX);
}

// A request to stop waits for this, unless the run is to fill memory, which may take a minute.
static bool run_natively(struct runner *runner, struct input input, const struct run *traced,
                         struct run *native_run, struct error *error)
{
    struct executor *native = runner->setup.native;
    struct request request = {.timeout_ms = faults_native_timeout_ms(runner) +
                                            (traced->crash == CRASH_MEMORY ? FILL_LIMIT_MS : 0),
                              .wait_ms = MIN(traced->skipped_ms, MAX_WAIT_MS)};
    if (traced->crash == CRASH_MEMORY)
        request.stop = runner->setup.options.stop;
    return executor_run(native, request, &input, 1, native_run, error) &&
           (!was_stopped_with_us(runner, native_run) ||
            executor_run(native, request, &input, 1, native_run, error));
}

static struct finding crash_finding(enum finding_kind kind, struct input input,
                                    struct origin origin, const struct run *crash,
                                    const struct run *native_run)
{
    return (struct finding){kind,
                            .input = input,
                            .origin = origin,
                            .signal = crash->code,
                            .crash = crash->crash,
                            .exit_status = crash->exit_status,
                            .native_outcome = native_run->outcome,
                            .native_code = native_run->code};
}

bool faults_save_scheduled(struct faults *faults, struct runner *runner, struct input input,
                           struct origin origin, const struct run *run, uint32_t schedule,
                           struct error *error)
{
    struct fault_record *record =
        run->is_deadlock ? &faults->hangs : &faults->crashes[run->code % NSIG];
    fault_map_add(&record->confirmed, run->edges);
    struct finding finding = crash_finding(run->is_deadlock ? FINDING_HANG : FINDING_CRASH, input,
                                           origin, run, &(struct run){OUTCOME_LOST, .code = 0});
    finding.is_deadlock = run->is_deadlock;
    finding.schedule = schedule;
    return runner_report(runner, finding, error);
}

bool faults_check_crash(struct faults *faults, struct runner *runner, struct input input,
                        struct origin origin, const struct run *run, struct error *error)
{
    if (was_stopped_with_us(runner, run))
        return true;
    struct run native_run = {OUTCOME_LOST, .code = 0};
    bool ran = run_natively(runner, input, run, &native_run, error);
    // The program that crashed is gone, so no native run can speak for it or against it.
    if (runner_check_files(runner, error) != FILE_SAME) {
        runner_report(runner, crash_finding(FINDING_CRASH, input, origin, run, &native_run), error);
        return false;
    }

    // From outside, a crash after which the target exits shows only by that status.
    bool same_exit = run->exits_anyway && native_run.outcome == OUTCOME_EXIT &&
                     native_run.code == run->exit_status;
    bool is_cut_short = native_run.outcome == OUTCOME_LOST && run->crash == CRASH_MEMORY &&
                        runner_was_stopped(runner);
    struct fault_record *record = &faults->crashes[run->code % NSIG];
    if (native_run.outcome == OUTCOME_CRASH || same_exit || is_cut_short) {
        fault_map_add(&record->confirmed, run->edges);
        const struct run *crash = native_run.outcome == OUTCOME_CRASH ? &native_run : run;
        return runner_report(runner,
                             crash_finding(FINDING_CRASH, input, origin, crash, &native_run),
                             error) &&
               ran;
    }
    if (!refute(record, run->edges, runner->stats.execs))
        return ran;
    // The usual order of the threads is a schedule too, and the kernel may rarely take it.
    uint32_t schedule =
        run->had_threads ? schedules_explain(&faults->schedules, runner, input, run->code) : 0;
    struct run scheduled;
    if (schedule && schedules_run(&faults->schedules, runner, input, schedule, &scheduled) &&
        scheduled.outcome == OUTCOME_CRASH)
        return faults_save_scheduled(faults, runner, input, origin, &scheduled, schedule, error) &&
               ran;
    if (runner->stats.unconfirmed_crashes == MAX_CRASHES)
        return ran;
    return runner_report(runner,
                         crash_finding(FINDING_UNCONFIRMED_CRASH, input, origin, run, &native_run),
                         error) &&
           ran;
}

static uint64_t hash_text(const char *text)
{
    uint64_t hash = 0;
    while (*text)
        hash = scramble(hash ^ (uint8_t)*text++);
    return hash;
}

static bool admits_lost_crash(struct faults *faults, const struct run *lost, int signal)
{
    uint64_t reason = hash_text(lost->why_lost);
    uint32_t count = map_get(&faults->lost_crashes, reason, (uint64_t)signal);
    count = count == MAP_ABSENT ? 1 : count + 1;
    map_put(&faults->lost_crashes, reason, (uint64_t)signal, count);
    return count <= LOST_CRASHES_KEPT || powerof2(count);
}

bool faults_check_loss(struct faults *faults, struct runner *runner, struct input input,
                       struct origin origin, const struct run *run, struct error *error)
{
    if (runner_was_stopped(runner) && !run->code)
        return true;
    struct run native_run;
    uint64_t began = clock_micros();
    if (!run_natively(runner, input, run, &native_run, error))
        return false;
    faults->loss_check_ms += howmany(clock_micros() - began, 1000);
    return native_run.outcome != OUTCOME_CRASH ||
           !admits_lost_crash(faults, run, native_run.code) ||
           runner_report(runner,
                         crash_finding(FINDING_CRASH, input, origin, &native_run, &native_run),
                         error);
}

// Hangs.

static bool look_again(struct runner *runner, struct input input, struct run *run,
                       struct error *error)
{
    return run->is_deadlock || runner_timeout_ms(runner) >= PATIENT_TIMEOUT_MS ||
           runner_insist(runner, input, run, error);
}

bool faults_check_hang(struct faults *faults, struct runner *runner, struct input input,
                       struct origin origin, const struct run *run, struct run *again,
                       struct error *error)
{
    struct fuzzer_stats *stats = &runner->stats;
    uint64_t before = stats->elapsed_ms, effort = runner_effort(runner);
    *again = *run;
    if (!look_again(runner, input, again, error))
        return false;
    faults->hang_check_ms += stats->elapsed_ms - before;
    runner_set_aside(runner, effort);
    if (again->outcome != OUTCOME_HANG) {
        refute(&faults->hangs, run->edges, stats->execs);
        return true;
    }
    fault_map_add(&faults->hangs.confirmed, run->edges);
    return runner_report(runner,
                         (struct finding){FINDING_HANG, .input = input, .origin = origin,
                                          .is_deadlock = again->is_deadlock},
                         error);
}

bool faults_recall(struct faults *faults, struct runner *runner, enum finding_kind kind,
                   struct input input, uint32_t schedule, struct error *error)
{
    struct run run;
    if (!(schedule && schedules_run(&faults->schedules, runner, input, schedule, &run)) &&
        !runner_run(runner, &input, 1, &run, error))
        return false;
    if (kind == FINDING_HANG && run.outcome == OUTCOME_HANG)
        fault_map_add(&faults->hangs.confirmed, run.edges);
    if (kind == FINDING_HANG)
        return true;

    struct run traced = run;
    if (run.outcome == OUTCOME_HANG && !look_again(runner, input, &run, error))
        return false;
    if (run.outcome == OUTCOME_LOST && run.why_lost &&
        !run_natively(runner, input, &traced, &run, error))
        return false;
    if (run.outcome != OUTCOME_CRASH)
        return true;
    struct fault_record *record = &faults->crashes[run.code % NSIG];
    if (traced.outcome == OUTCOME_LOST)
        admits_lost_crash(faults, &traced, run.code);
    else
        fault_map_add(kind == FINDING_CRASH ? &record->confirmed : &record->refuted, run.edges);
    runner->has_crash |= kind == FINDING_CRASH;
    return true;
}

static void record_close(struct fault_record *record)
{
    fault_map_close(&record->confirmed);
    fault_map_close(&record->refuted);
}

void faults_close(struct faults *faults)
{
    for (size_t i = 0; i < COUNT_OF(faults->crashes); i++)
        record_close(&faults->crashes[i]);
    record_close(&faults->hangs);
    map_close(&faults->lost_crashes);
}
