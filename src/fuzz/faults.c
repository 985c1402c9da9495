#include "fuzz/faults.h"

#include <sys/param.h>

enum {
    MAX_CRASHES = 10000, // saved of each kind, as in AFL++
    MAX_HANGS = 500,
    NATIVE_TIMEOUT_FACTOR = 3,  // times the patient time-out: a native run also loads the program
    RETRY_EXECS = 16384,        // between retries, so that a false alarm cannot mask a real fault
    HANG_CHECK_GRANT_MS = 2000, // for second looks at time-outs, and beyond that
    HANG_CHECK_PERCENT = 3,     // this share of the campaign's time
};

static bool is_unfamiliar(const struct fault_record *record, struct edge_set edges, uint64_t execs)
{
    return census_is_new(&record->confirmed, edges) &&
           (execs >= record->next_retry || census_is_new(&record->refuted, edges));
}

bool faults_want(const struct faults *faults, const struct runner *runner, const struct run *run)
{
    const struct campaign_stats *stats = &runner->stats;
    if (run->outcome == OUTCOME_CRASH)
        return stats->crashes < MAX_CRASHES &&
               is_unfamiliar(&faults->crashes, run->edges, stats->execs);

    uint64_t allowed_ms = HANG_CHECK_GRANT_MS + stats->elapsed_ms * HANG_CHECK_PERCENT / 100;
    return stats->hangs < MAX_HANGS && faults->hang_check_ms < allowed_ms &&
           is_unfamiliar(&faults->hangs, run->edges, stats->execs);
}

// Returns whether no refuted fault looked like this one.
static bool refute(struct fault_record *record, struct edge_set edges, uint64_t execs)
{
    record->next_retry = execs + RETRY_EXECS;
    bool is_new = census_is_new(&record->refuted, edges);
    if (is_new)
        census_add(&record->refuted, edges);
    return is_new;
}

// Slurm and systemd stop a job by signalling each of its processes, the target's among them.
static bool was_stopped_with_us(const struct runner *runner, const struct run *run)
{
    return runner_was_stopped(runner) && run->code == *runner->setup.options.stop;
}

bool faults_check_crash(struct faults *faults, struct runner *runner, struct input input,
                        struct origin origin, const struct run *run, struct error *error)
{
    struct campaign_stats *stats = &runner->stats;
    struct executor *native = runner->setup.native;
    uint64_t timeout_ms =
        (uint64_t)MAX(stats->timeout_ms, PATIENT_TIMEOUT_MS) * NATIVE_TIMEOUT_FACTOR;
    native->timeout_ms = (uint32_t)MIN(timeout_ms, INT32_MAX);
    struct run verdict;
    if (!executor_run(native, &input, 1, &verdict, error))
        return false;

    struct finding finding = {
        .input = input,
        .origin = origin,
        .native_outcome = verdict.outcome,
        .native_code = verdict.code,
    };
    // From outside, a disguised crash shows only by the status that follows from it.
    bool same_disguise =
        run->disguised && verdict.outcome == OUTCOME_EXIT && verdict.code == run->exit_status;
    if (verdict.outcome == OUTCOME_CRASH || same_disguise) {
        census_add(&faults->crashes.confirmed, run->edges);
        finding.kind = FINDING_CRASH;
        finding.id = stats->crashes++;
        finding.signal = same_disguise ? run->code : verdict.code;
        stats->last_crash_ms = MAX(stats->elapsed_ms, 1);
        stats->execs_at_last_crash = stats->execs;
    } else {
        if (was_stopped_with_us(runner, run) ||
            !refute(&faults->crashes, run->edges, stats->execs) ||
            stats->unconfirmed_crashes == MAX_CRASHES)
            return true;
        finding.kind = FINDING_UNCONFIRMED_CRASH;
        finding.id = stats->unconfirmed_crashes++;
        finding.signal = run->code;
    }
    return runner_report(runner, finding, error);
}

bool faults_check_hang(struct faults *faults, struct runner *runner, struct input input,
                       struct origin origin, const struct run *run, struct run *again,
                       struct error *error)
{
    struct campaign_stats *stats = &runner->stats;
    *again = *run;
    if (stats->timeout_ms < PATIENT_TIMEOUT_MS) {
        uint64_t before = stats->elapsed_ms;
        if (!runner_repeat(runner, input, 1, again, error))
            return false;
        faults->hang_check_ms += stats->elapsed_ms - before;
    }
    if (again->outcome != OUTCOME_HANG) {
        refute(&faults->hangs, run->edges, stats->execs);
        return true;
    }

    census_add(&faults->hangs.confirmed, run->edges);
    stats->last_hang_ms = MAX(stats->elapsed_ms, 1);
    struct finding finding = {
        .kind = FINDING_HANG, .id = stats->hangs++, .input = input, .origin = origin};
    return runner_report(runner, finding, error);
}

bool faults_recall(struct faults *faults, struct runner *runner, enum finding_kind kind,
                   struct input input, struct error *error)
{
    struct run run;
    if (!runner_run(runner, &input, 1, &run, error))
        return false;
    if (kind == FINDING_HANG && run.outcome == OUTCOME_HANG)
        census_add(&faults->hangs.confirmed, run.edges);
    if (kind == FINDING_UNCONFIRMED_CRASH && run.outcome == OUTCOME_CRASH)
        census_add(&faults->crashes.refuted, run.edges);
    if (kind == FINDING_CRASH && run.outcome == OUTCOME_CRASH) {
        census_add(&faults->crashes.confirmed, run.edges);
        runner->has_crash = true;
    }
    return true;
}

void faults_close(struct faults *faults)
{
    census_close(&faults->crashes.confirmed);
    census_close(&faults->crashes.refuted);
    census_close(&faults->hangs.confirmed);
    census_close(&faults->hangs.refuted);
}
