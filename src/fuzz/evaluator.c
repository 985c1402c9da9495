#include "fuzz/evaluator.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "fuzz/checkpoint.h"
#include "fuzz/cmplog.h"

enum {
    CALIBRATION_RUNS = 3, // after the run that found it: AFL++'s fast calibration
    // A fresh worker costs ten runs or more, and early on one run in thirty is a find. So once this
    // many finds in a row have repeated exactly, only one in a few gets a worker of its own.
    FINDS_UNTIL_TRUSTED = 64,
    FINDS_PER_SPOT_CHECK = 16,
    LONG_STEADY_FINDS = 256, // after which spot checks are rarer by this factor:
    LONG_STEADY_FACTOR = 8,
};

// A run that deserves a closer look, with its own copy of the edges and operands.
struct candidate {
    struct input input;
    struct origin origin;
    struct run run;
    struct error why_lost;
};

static struct edge_set copy_edges(struct edge_set edges)
{
    edges.hits = duplicate(edges.hits, edges.count * sizeof *edges.hits);
    return edges;
}

static void release(struct candidate *candidate)
{
    free((void *)candidate->run.edges.hits);
    free((void *)candidate->run.cmplog_edges.hits);
    operand_log_free(candidate->run.operands);
}

static void hold(struct candidate *candidate, const struct run *run)
{
    struct run copy = *run;
    copy.edges = copy_edges(run->edges);
    copy.cmplog_edges = copy_edges(run->cmplog_edges);
    copy.operands = operand_log_copy(run->operands);
    if (run->why_lost && run->why_lost != candidate->why_lost.message)
        error_set(&candidate->why_lost, "%s", run->why_lost);
    copy.why_lost = run->why_lost ? candidate->why_lost.message : NULL;
    release(candidate);
    candidate->run = copy;
}

// Seeds set the limit, and an import is, like them, somebody's choice.
static bool is_costly(const struct evaluator *evaluator, const struct origin *origin,
                      const struct run *run)
{
    return run->branches > pace_max_branches(&evaluator->pace) && !origin->seed_name &&
           (!origin->peer || origin->from_twin);
}

// A context with no entry would be forgotten, though the target may mind it on a deeper path.
static bool opens_context(const struct evaluator *evaluator)
{
    const struct corpus *corpus = evaluator->corpus;
    for (size_t id = corpus->count; id-- > 0;)
        if (corpus->entries[id]->context == evaluator->runner->context)
            return false;
    return true;
}

static bool is_wanted(const struct evaluator *evaluator, const struct origin *origin,
                      const struct run *run)
{
    // Each of the user's files that fails is news, however like another it is.
    if (run->outcome != OUTCOME_EXIT)
        return (origin->seed_name && run->outcome != OUTCOME_LOST &&
                !evaluator->knows_earlier_faults) ||
               faults_want(&evaluator->faults, evaluator->runner, run);
    // Mutation has to start somewhere, even if every seed is rejected.
    if (runner_rejects(evaluator->runner, run) &&
        !(origin->seed_name && evaluator->takes_rejected_seeds))
        return false;
    if (is_costly(evaluator, origin, run))
        return novelty_has_edge(&evaluator->corpus->coverage, run->edges);
    if (origin->seed_name && (run->edges.count || evaluator->runner->setup.calls_function) &&
        opens_context(evaluator))
        return true;
    for (size_t i = 0; i < evaluator->host->feedback_count; i++) {
        const struct feedback *feedback = evaluator->host->feedbacks[i];
        if (feedback->wants(feedback, evaluator->corpus, run))
            return true;
    }
    return false;
}

// The last batch was runs of the input. A busy machine can make any look slow, so a time that
// would matter is taken again.
static bool settle_time(struct evaluator *evaluator, struct input input, struct run *runs,
                        size_t count, struct error *error)
{
    struct runner *runner = evaluator->runner;
    bool matters = !fuzzer_must_repeat(&runner->setup.options) && evaluator->pace.seeds &&
                   runner->each_us * ENTRY_TIMEOUT_FACTOR > evaluator->pace.timeout_ms * 1000ULL;
    for (size_t i = 0; i < count; i++)
        matters &= runs[i].outcome == OUTCOME_EXIT &&
                   runs[i].branches <= pace_max_branches(&evaluator->pace);
    return !matters || runner_repeat_here(runner, input, count, runs, error);
}

// The last batch was runs of the input.
static struct entry *enqueue(struct evaluator *evaluator, struct input input,
                             const struct origin *origin, const struct run *run)
{
    struct corpus *corpus = evaluator->corpus;
    const struct runner *runner = evaluator->runner;
    uint64_t run_us = fuzzer_must_repeat(&runner->setup.options) ? 0 : runner->each_us;
    enum speed speed = SPEED_USUAL;
    if (corpus->count && is_costly(evaluator, origin, run))
        speed = SPEED_COSTLY;
    else if (corpus->count && !origin->seed_name && run_us > evaluator->pace.timeout_ms * 1000ULL)
        speed = SPEED_SLOW;
    struct entry *entry =
        corpus_add(corpus, input, origin->seed_name ? NO_ENTRY : origin->parent, run, speed);
    entry->context = runner->context;
    entry->run_us = run_us;
    corpus->has_threads |= entry->had_threads = run->had_threads;
    for (size_t i = 0; i < evaluator->host->feedback_count; i++)
        evaluator->host->feedbacks[i]->keep(evaluator->host->feedbacks[i], corpus, entry, run);
    // Twins that each put their own finds first do not do the same work twice.
    entry->from_twin = origin->from_twin;
    entry->rank = origin->from_twin ? 0 : entry->new_edges;

    if (origin->seed_name) {
        corpus->largest_seed = MAX(corpus->largest_seed, entry->size);
    } else if (origin->peer) {
        evaluator->runner->stats.corpus_imported++;
    } else {
        evaluator->runner->stats.corpus_found++;
        corpus->discoveries += entry->new_edges > 0;
    }
    return entry;
}

// Edges on which runs of one input differ are written off, so that they raise no more false hopes.
static bool is_stable(struct evaluator *evaluator, const struct run *first,
                      const struct run *others, size_t count)
{
    struct novelty *coverage = &evaluator->corpus->coverage;
    bool stable = true;
    for (size_t i = 0; i < count; i++)
        stable &= stability_compare(&evaluator->stability, first->edges, others[i].edges, coverage);
    evaluator->runner->stats.edges_found = coverage->edges;
    evaluator->runner->stats.edges_variable = evaluator->stability.variable_edges;
    return stable;
}

// Queues the input if the first of its calibration runs is wanted too.
static bool admit(struct evaluator *evaluator, const struct candidate *candidate,
                  const struct run *runs, struct error *error)
{
    struct entry *entry = is_wanted(evaluator, &candidate->origin, runs)
                              ? enqueue(evaluator, candidate->input, &candidate->origin, runs)
                              : NULL;
    bool stable = is_stable(evaluator, &candidate->run, runs, CALIBRATION_RUNS);
    evaluator->steady_finds = stable ? evaluator->steady_finds + 1 : 0;
    if (!entry)
        return true;

    struct fuzzer_stats *stats = &evaluator->runner->stats;
    stats->corpus_variable += !stable;
    if (!candidate->origin.seed_name)
        stats->last_find_ms = MAX(stats->elapsed_ms, 1);
    struct finding finding = {
        .kind = FINDING_QUEUE,
        .id = entry->id,
        .input = candidate->input,
        .origin = candidate->origin,
        .new_edges = entry->new_edges > 0,
    };
    return runner_report(evaluator->runner, finding, error) &&
           (candidate->origin.from_twin ||
            heap_check_entry(&evaluator->heap_check, evaluator->runner, candidate->input,
                             candidate->origin, error));
}

static bool check_crash(struct evaluator *evaluator, const struct candidate *candidate,
                        const struct run *run, struct error *error)
{
    return faults_check_crash(&evaluator->faults, evaluator->runner, candidate->input,
                              candidate->origin, run, error);
}

static bool run_again(struct evaluator *evaluator, const struct candidate *candidate,
                      struct run *runs, struct error *error)
{
    uint32_t period = FINDS_PER_SPOT_CHECK *
                      (evaluator->steady_finds < LONG_STEADY_FINDS ? 1 : LONG_STEADY_FACTOR);
    bool trusted =
        evaluator->steady_finds >= FINDS_UNTIL_TRUSTED && evaluator->steady_finds % period;
    // A twin has already confirmed its find.
    if (trusted || candidate->origin.from_twin)
        return runner_repeat_here(evaluator->runner, candidate->input, CALIBRATION_RUNS, runs,
                                  error);
    return runner_repeat(evaluator->runner, candidate->input, CALIBRATION_RUNS, runs, error);
}

static bool calibrate(struct evaluator *evaluator, const struct candidate *candidate,
                      struct error *error)
{
    struct run runs[CALIBRATION_RUNS];
    if (!run_again(evaluator, candidate, runs, error) ||
        !settle_time(evaluator, candidate->input, runs, CALIBRATION_RUNS, error))
        return false;

    for (const struct run *run = runs; run < runs + CALIBRATION_RUNS; run++) {
        if (run->outcome == OUTCOME_EXIT)
            continue;
        evaluator->steady_finds = 0;
        // An input that only sometimes exits is no use as a parent. Chasing it again would cost
        // seconds if it hangs, so then its coverage counts as seen.
        if (run->outcome == OUTCOME_HANG && !candidate->origin.seed_name)
            novelty_merge(&evaluator->corpus->coverage, candidate->run.edges);
        bool new_crash =
            run->outcome == OUTCOME_CRASH && is_wanted(evaluator, &candidate->origin, run);
        return !new_crash || check_crash(evaluator, candidate, run, error);
    }
    runs[0].has_new_case |= candidate->run.has_new_case; // which only the first run shows
    return admit(evaluator, candidate, runs, error);
}

// New edges may be the way to a slow part of the target, which must not be forgotten.
static void postpone(struct evaluator *evaluator, const struct candidate *candidate)
{
    struct edge_set edges = candidate->run.edges;
    if (novelty_has_edge(&evaluator->corpus->coverage, edges) &&
        fault_map_is_new(&evaluator->held_hangs, edges) &&
        backlog_add(&evaluator->time_outs, candidate->input, candidate->origin,
                    evaluator->runner->context))
        fault_map_add(&evaluator->held_hangs, edges);
}

static bool check_hang(struct evaluator *evaluator, struct candidate *candidate,
                       struct error *error)
{
    struct runner *runner = evaluator->runner;
    bool needs_second_run =
        runner_timeout_ms(runner) < PATIENT_TIMEOUT_MS && !candidate->run.is_deadlock;
    if (needs_second_run && !candidate->origin.seed_name &&
        (runner_was_stopped(runner) || !faults_afford_hang(&evaluator->faults, runner))) {
        postpone(evaluator, candidate);
        return true;
    }
    struct run again;
    if (!faults_check_hang(&evaluator->faults, runner, candidate->input, candidate->origin,
                           &candidate->run, &again, error))
        return false;
    hold(candidate, &again);
    return true;
}

static bool examine(struct evaluator *evaluator, struct candidate *candidate, struct error *error)
{
    const struct run *run = &candidate->run;
    bool timed_out = run->outcome == OUTCOME_HANG;
    if (timed_out && is_wanted(evaluator, &candidate->origin, run) &&
        !check_hang(evaluator, candidate, error))
        return false;
    // An earlier candidate of the same batch may have taken what was new in this one.
    if (run->outcome == OUTCOME_HANG || !is_wanted(evaluator, &candidate->origin, run))
        return true;
    if (run->outcome == OUTCOME_LOST)
        return faults_check_loss(&evaluator->faults, evaluator->runner, candidate->input,
                                 candidate->origin, run, error);
    if (run->outcome == OUTCOME_CRASH)
        return check_crash(evaluator, candidate, run, error);
    // What was first taken for a hang may take a second for each of its further runs too.
    uint64_t began = evaluator->runner->stats.elapsed_ms;
    bool ok = calibrate(evaluator, candidate, error);
    evaluator->faults.hang_check_ms += timed_out ? evaluator->runner->stats.elapsed_ms - began : 0;
    return ok;
}

// Aiming at changed code takes the addresses of what is kept, which the executor may not give.
static void tell_watchers(struct evaluator *evaluator, struct evaluation evaluation)
{
    struct runner *runner = evaluator->runner;
    struct run run = *evaluation.run, traced;
    if (evaluation.kept && runner->setup.options.changes && runner->setup.edges_lack_addresses &&
        !run.cmplog_edges.count) {
        runner_cmplog(runner, &evaluation.input, 1, ALL_SITES, &traced);
        run.cmplog_edges = traced.outcome == OUTCOME_LOST ? run.cmplog_edges : traced.edges;
        evaluation.run = &run;
    }
    host_watch(evaluator->host, &evaluation);
}

// Examines the candidate, and tells the host's watchers what came of it.
static bool settle(struct evaluator *evaluator, struct candidate *candidate, struct error *error)
{
    const struct fuzzer_stats *stats = &evaluator->runner->stats;
    size_t entries = evaluator->corpus->count;
    uint32_t crashes = stats->crashes;
    if (!examine(evaluator, candidate, error))
        return false;
    struct entry *entry =
        evaluator->corpus->count > entries ? evaluator->corpus->entries[entries] : NULL;
    tell_watchers(evaluator,
                  (struct evaluation){candidate->input, &candidate->origin, &candidate->run, entry,
                                      entry || stats->crashes > crashes, evaluator->corpus});
    return true;
}

bool evaluate_runs(struct evaluator *evaluator, const struct input *inputs,
                   const struct origin *origins, const struct run *runs, size_t count,
                   struct error *error)
{
    if (!heap_check_batch(&evaluator->heap_check, evaluator->runner, inputs, origins, runs, count,
                          error))
        return false;
    struct candidate candidates[LONG_BATCH_INPUTS];
    size_t candidate_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!is_wanted(evaluator, &origins[i], &runs[i])) {
            host_watch(evaluator->host, &(struct evaluation){inputs[i], &origins[i], &runs[i], NULL,
                                                             false, evaluator->corpus});
            continue;
        }
        candidates[candidate_count] = (struct candidate){.input = inputs[i], .origin = origins[i]};
        hold(&candidates[candidate_count++], &runs[i]);
    }

    bool ok = true;
    for (size_t i = 0; i < candidate_count; i++) {
        ok = ok && settle(evaluator, &candidates[i], error);
        release(&candidates[i]);
    }
    return ok && schedules_try(&evaluator->faults.schedules, &evaluator->faults, evaluator->runner,
                               evaluator->corpus, error);
}

bool evaluate_input(struct evaluator *evaluator, struct input input, struct origin origin,
                    struct error *error)
{
    struct run run;
    return runner_run(evaluator->runner, &input, 1, &run, error) &&
           evaluate_runs(evaluator, &input, &origin, &run, 1, error);
}

bool evaluator_catch_up(struct evaluator *evaluator, struct error *error)
{
    struct runner *runner = evaluator->runner;
    bool ok = true;
    for (struct held_input held; ok && !runner_is_done(runner) &&
                                 faults_afford_hang(&evaluator->faults, runner) &&
                                 backlog_take(&evaluator->time_outs, runner->context, &held);) {
        ok = evaluate_input(evaluator, held.input, held.origin, error);
        held_input_close(&held);
    }
    return ok;
}

static bool select_context(struct runner *runner, uint32_t context, struct error *error)
{
    const struct target_control *target = &runner->setup.target;
    runner->context = context;
    return !target->select_context || target->select_context(target->owner, context, error);
}

// Entries that wait for the heap checker need their own context, which reading a seed may have
// left.
static bool leave_context(struct evaluator *evaluator, struct error *error)
{
    struct runner *runner = evaluator->runner;
    struct heap_check *check = &evaluator->heap_check;
    return (!check->entries.count || select_context(runner, runner->context, error)) &&
           heap_check_leave_context(check, runner, error);
}

bool evaluator_select_context(struct evaluator *evaluator, uint32_t context, struct error *error)
{
    return (context == evaluator->runner->context || leave_context(evaluator, error)) &&
           select_context(evaluator->runner, context, error);
}

bool evaluator_restore(struct evaluator *evaluator, struct input input, struct origin origin,
                       struct run *runs, size_t count, struct error *error)
{
    if (!settle_time(evaluator, input, runs, count, error))
        return false;
    struct entry *entry = enqueue(evaluator, input, &origin, runs);
    entry->inherited = true;
    entry->file_hash = checkpoint_hash(entry);
    evaluator->runner->stats.corpus_variable += !is_stable(evaluator, runs, runs + 1, count - 1);
    tell_watchers(evaluator,
                  (struct evaluation){input, &origin, runs, entry, true, evaluator->corpus});
    return true;
}

void evaluator_close(struct evaluator *evaluator)
{
    stability_close(&evaluator->stability);
    faults_close(&evaluator->faults);
    backlog_close(&evaluator->time_outs);
    backlog_close(&evaluator->imports);
    fault_map_close(&evaluator->held_hangs);
    heap_check_close(&evaluator->heap_check);
}
