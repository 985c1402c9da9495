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
};

// A run that deserves a closer look, with its own copy of the edges and operands.
struct suspect {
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

static void release(struct suspect *suspect)
{
    free((void *)suspect->run.edges.hits);
    free((void *)suspect->run.spied_edges.hits);
    operand_log_free(suspect->run.operands);
}

static void hold(struct suspect *suspect, const struct run *run)
{
    struct run copy = *run;
    copy.edges = copy_edges(run->edges);
    copy.spied_edges = copy_edges(run->spied_edges);
    copy.operands = operand_log_copy(run->operands);
    if (run->why_lost && run->why_lost != suspect->why_lost.message)
        error_set(&suspect->why_lost, "%s", run->why_lost);
    copy.why_lost = run->why_lost ? suspect->why_lost.message : NULL;
    release(suspect);
    suspect->run = copy;
}

// Seeds set the limit, and an import is, like them, somebody's choice.
static bool is_costly(const struct judge *judge, const struct origin *origin, const struct run *run)
{
    return run->branches > pace_max_branches(&judge->pace) && !origin->seed_name &&
           (!origin->peer || origin->from_twin);
}

// A context with no entry would be forgotten, though the target may mind it on a deeper path.
static bool opens_context(const struct judge *judge)
{
    const struct corpus *corpus = judge->corpus;
    for (size_t id = corpus->count; id-- > 0;)
        if (corpus->entries[id]->context == judge->runner->context)
            return false;
    return true;
}

static bool is_wanted(const struct judge *judge, const struct origin *origin, const struct run *run)
{
    // Each of the user's files that fails is news, however like another it is.
    if (run->outcome != OUTCOME_EXIT)
        return (origin->seed_name && run->outcome != OUTCOME_LOST &&
                !judge->knows_earlier_faults) ||
               faults_want(&judge->faults, judge->runner, run);
    if (is_costly(judge, origin, run))
        return novelty_has_edge(&judge->corpus->coverage, run->edges);
    if (origin->seed_name && run->edges.count && opens_context(judge))
        return true;
    for (size_t i = 0; i < judge->host->feedback_count; i++) {
        const struct feedback *feedback = judge->host->feedbacks[i];
        if (feedback->wants(feedback, judge->corpus, run))
            return true;
    }
    return false;
}

// The last batch was runs of the input. A busy machine can make any look slow, so a time that
// would matter is taken again.
static bool settle_time(struct judge *judge, struct input input, struct run *runs, size_t count,
                        struct error *error)
{
    struct runner *runner = judge->runner;
    bool matters = !campaign_must_repeat(&runner->setup.options) && judge->pace.seeds &&
                   runner->each_us * ENTRY_TIMEOUT_FACTOR > judge->pace.timeout_ms * 1000ULL;
    for (size_t i = 0; i < count; i++)
        matters &=
            runs[i].outcome == OUTCOME_EXIT && runs[i].branches <= pace_max_branches(&judge->pace);
    return !matters || runner_repeat_here(runner, input, count, runs, error);
}

// The last batch was runs of the input.
static struct entry *enqueue(struct judge *judge, struct input input, const struct origin *origin,
                             const struct run *run)
{
    struct corpus *corpus = judge->corpus;
    const struct runner *runner = judge->runner;
    uint64_t run_us = campaign_must_repeat(&runner->setup.options) ? 0 : runner->each_us;
    enum speed speed = SPEED_USUAL;
    if (corpus->count && is_costly(judge, origin, run))
        speed = SPEED_COSTLY;
    else if (corpus->count && !origin->seed_name && run_us > judge->pace.timeout_ms * 1000ULL)
        speed = SPEED_SLOW;
    struct entry *entry =
        corpus_add(corpus, input, origin->seed_name ? NO_ENTRY : origin->parent, run, speed);
    entry->context = runner->context;
    entry->run_us = run_us;
    for (size_t i = 0; i < judge->host->feedback_count; i++)
        judge->host->feedbacks[i]->keep(judge->host->feedbacks[i], corpus, entry, run);
    // Twins that each put their own finds first do not do the same work twice.
    entry->from_twin = origin->from_twin;
    entry->rank = origin->from_twin ? 0 : entry->new_edges;

    if (origin->seed_name) {
        corpus->largest_seed = MAX(corpus->largest_seed, entry->size);
    } else if (origin->peer) {
        judge->runner->stats.corpus_imported++;
    } else {
        judge->runner->stats.corpus_found++;
        corpus->discoveries += entry->new_edges > 0;
    }
    return entry;
}

// Edges on which runs of one input differ are written off, so that they raise no more false hopes.
static bool is_stable(struct judge *judge, const struct run *first, const struct run *others,
                      size_t count)
{
    struct novelty *coverage = &judge->corpus->coverage;
    bool stable = true;
    for (size_t i = 0; i < count; i++)
        stable &= stability_compare(&judge->stability, first->edges, others[i].edges, coverage);
    judge->runner->stats.edges_found = coverage->edges;
    judge->runner->stats.edges_variable = judge->stability.variable_edges;
    return stable;
}

// Queues the input if the first of its calibration runs is wanted too.
static bool admit(struct judge *judge, const struct suspect *suspect, const struct run *runs,
                  struct error *error)
{
    struct entry *entry = is_wanted(judge, &suspect->origin, runs)
                              ? enqueue(judge, suspect->input, &suspect->origin, runs)
                              : NULL;
    bool stable = is_stable(judge, &suspect->run, runs, CALIBRATION_RUNS);
    judge->steady_finds = stable ? judge->steady_finds + 1 : 0;
    if (!entry)
        return true;

    struct campaign_stats *stats = &judge->runner->stats;
    stats->corpus_variable += !stable;
    if (!suspect->origin.seed_name)
        stats->last_find_ms = MAX(stats->elapsed_ms, 1);
    struct finding finding = {
        .kind = FINDING_QUEUE,
        .id = entry->id,
        .input = suspect->input,
        .origin = suspect->origin,
        .new_edges = entry->new_edges > 0,
    };
    return runner_report(judge->runner, finding, error) &&
           (suspect->origin.from_twin || heap_check_entry(&judge->heap_check, judge->runner,
                                                          suspect->input, suspect->origin, error));
}

static bool check_crash(struct judge *judge, const struct suspect *suspect, const struct run *run,
                        struct error *error)
{
    return faults_check_crash(&judge->faults, judge->runner, suspect->input, suspect->origin, run,
                              error);
}

static bool run_again(struct judge *judge, const struct suspect *suspect, struct run *runs,
                      struct error *error)
{
    bool trusted =
        judge->steady_finds >= FINDS_UNTIL_TRUSTED && judge->steady_finds % FINDS_PER_SPOT_CHECK;
    // A twin has already confirmed its find.
    if (trusted || suspect->origin.from_twin)
        return runner_repeat_here(judge->runner, suspect->input, CALIBRATION_RUNS, runs, error);
    return runner_repeat(judge->runner, suspect->input, CALIBRATION_RUNS, runs, error);
}

static bool calibrate(struct judge *judge, const struct suspect *suspect, struct error *error)
{
    struct run runs[CALIBRATION_RUNS];
    if (!run_again(judge, suspect, runs, error) ||
        !settle_time(judge, suspect->input, runs, CALIBRATION_RUNS, error))
        return false;

    for (const struct run *run = runs; run < runs + CALIBRATION_RUNS; run++) {
        if (run->outcome == OUTCOME_EXIT)
            continue;
        judge->steady_finds = 0;
        // An input that only sometimes exits is no use as a parent. Chasing it again would cost
        // seconds if it hangs, so then its coverage counts as seen.
        if (run->outcome == OUTCOME_HANG && !suspect->origin.seed_name)
            novelty_merge(&judge->corpus->coverage, suspect->run.edges);
        bool new_crash = run->outcome == OUTCOME_CRASH && is_wanted(judge, &suspect->origin, run);
        return !new_crash || check_crash(judge, suspect, run, error);
    }
    return admit(judge, suspect, runs, error);
}

// New edges may be the way to a slow part of the target, which must not be forgotten.
static void postpone(struct judge *judge, const struct suspect *suspect)
{
    struct edge_set edges = suspect->run.edges;
    if (novelty_has_edge(&judge->corpus->coverage, edges) &&
        census_is_new(&judge->held_hangs, edges) &&
        backlog_add(&judge->time_outs, suspect->input, suspect->origin, judge->runner->context))
        census_add(&judge->held_hangs, edges);
}

static bool check_hang(struct judge *judge, struct suspect *suspect, struct error *error)
{
    struct runner *runner = judge->runner;
    bool needs_second_run = runner_timeout_ms(runner) < PATIENT_TIMEOUT_MS;
    if (needs_second_run && !suspect->origin.seed_name &&
        (runner_was_stopped(runner) || !faults_afford_hang(&judge->faults, runner))) {
        postpone(judge, suspect);
        return true;
    }
    struct run again;
    if (!faults_check_hang(&judge->faults, runner, suspect->input, suspect->origin, &suspect->run,
                           &again, error))
        return false;
    hold(suspect, &again);
    return true;
}

static bool examine(struct judge *judge, struct suspect *suspect, struct error *error)
{
    const struct run *run = &suspect->run;
    if (run->outcome == OUTCOME_HANG && is_wanted(judge, &suspect->origin, run) &&
        !check_hang(judge, suspect, error))
        return false;
    // An earlier suspect of the same batch may have taken what was new in this one.
    if (run->outcome == OUTCOME_HANG || !is_wanted(judge, &suspect->origin, run))
        return true;
    if (run->outcome == OUTCOME_LOST)
        return faults_check_loss(&judge->faults, judge->runner, suspect->input, suspect->origin,
                                 run, error);
    if (run->outcome == OUTCOME_CRASH)
        return check_crash(judge, suspect, run, error);
    return calibrate(judge, suspect, error);
}

// Examines the suspect, and tells the host's watchers what came of it.
static bool settle(struct judge *judge, struct suspect *suspect, struct error *error)
{
    const struct campaign_stats *stats = &judge->runner->stats;
    size_t entries = judge->corpus->count;
    uint32_t crashes = stats->crashes;
    if (!examine(judge, suspect, error))
        return false;
    struct entry *entry = judge->corpus->count > entries ? judge->corpus->entries[entries] : NULL;
    host_watch(judge->host, &(struct verdict){suspect->input, &suspect->origin, &suspect->run,
                                              entry, entry || stats->crashes > crashes});
    return true;
}

bool judge_runs(struct judge *judge, const struct input *inputs, const struct origin *origins,
                const struct run *runs, size_t count, struct error *error)
{
    if (!heap_check_batch(&judge->heap_check, judge->runner, inputs, origins, runs, count, error))
        return false;
    struct suspect suspects[BATCH_MAX_INPUTS];
    size_t suspect_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!is_wanted(judge, &origins[i], &runs[i])) {
            host_watch(judge->host,
                       &(struct verdict){inputs[i], &origins[i], &runs[i], NULL, false});
            continue;
        }
        suspects[suspect_count] = (struct suspect){.input = inputs[i], .origin = origins[i]};
        hold(&suspects[suspect_count++], &runs[i]);
    }

    bool ok = true;
    for (size_t i = 0; i < suspect_count; i++) {
        ok = ok && settle(judge, &suspects[i], error);
        release(&suspects[i]);
    }
    return ok;
}

bool judge_input(struct judge *judge, struct input input, struct origin origin, struct error *error)
{
    struct run run;
    return runner_run(judge->runner, &input, 1, &run, error) &&
           judge_runs(judge, &input, &origin, &run, 1, error);
}

bool judge_catch_up(struct judge *judge, struct error *error)
{
    struct runner *runner = judge->runner;
    bool ok = true;
    for (struct held_input held; ok && !runner_is_done(runner) &&
                                 faults_afford_hang(&judge->faults, runner) &&
                                 backlog_take(&judge->time_outs, runner->context, &held);) {
        ok = judge_input(judge, held.input, held.origin, error);
        held_input_close(&held);
    }
    return ok;
}

bool judge_select_context(struct judge *judge, uint32_t context, struct error *error)
{
    struct runner *runner = judge->runner;
    const struct target_control *target = &runner->setup.target;
    if (context != runner->context && !heap_check_leave_context(&judge->heap_check, runner, error))
        return false;
    runner->context = context;
    return !target->select_context || target->select_context(target->owner, context, error);
}

bool judge_restore(struct judge *judge, struct input input, struct origin origin, struct run *runs,
                   size_t count, struct error *error)
{
    if (!settle_time(judge, input, runs, count, error))
        return false;
    struct entry *entry = enqueue(judge, input, &origin, runs);
    entry->inherited = true;
    entry->file_hash = checkpoint_hash(entry);
    judge->runner->stats.corpus_variable += !is_stable(judge, runs, runs + 1, count - 1);
    host_watch(judge->host, &(struct verdict){input, &origin, runs, entry, true});
    return true;
}

void judge_close(struct judge *judge)
{
    stability_close(&judge->stability);
    faults_close(&judge->faults);
    backlog_close(&judge->time_outs);
    backlog_close(&judge->imports);
    census_close(&judge->held_hangs);
    heap_check_close(&judge->heap_check);
}
