#include "fuzz/runner.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "fuzz/post_processing.h"

enum {
    TICK_MS = 50,        // often enough for any status screen
    FILE_CHECK_MS = 250, // between looks at the target's files, of which there may be hundreds
    SHORT_RUN_BRANCHES = 1000, // a batch of such runs takes about ten times its hand-over
    CMPLOG_PATIENCE = 2,       // times the time-out, as logging operands slows a run
};

// The model of effort.
enum {
    RUN_WORK = 2000, // branches: the hand-over, the reset, and the code that is not traced
    RECORD_WORK = 8, // likewise: writing a record of operands, and reading it twice
};

void runner_open(struct runner *runner, const struct fuzzer_setup *setup)
{
    uint32_t timeout_ms = setup->options.timeout_ms;
    *runner = (struct runner){
        .setup = *setup,
        .stats = {.stage = "dry run", .timeout_ms = timeout_ms ? timeout_ms : PATIENT_TIMEOUT_MS},
        .started_us = clock_micros(),
    };
    runner->post_processing = post_processing_open(&runner->setup);
}

void runner_close(struct runner *runner)
{
    post_processing_close(runner->post_processing);
    for (size_t i = 0; i < runner->lost_reason_count; i++)
        free(runner->lost_reasons[i]);
}

static void explain_loss(struct runner *runner, const char *reason)
{
    if (runner->lost_reason_count == MAX_LOST_REASONS)
        return;
    for (size_t i = 0; i < runner->lost_reason_count; i++)
        if (strcmp(runner->lost_reasons[i], reason) == 0)
            return;
    runner->lost_reasons[runner->lost_reason_count++] = format_string("%s", reason);
    log_note(runner->setup.log, "a run was lost: %s", reason);
}

uint32_t runner_timeout_ms(const struct runner *runner)
{
    return MAX(runner->stats.timeout_ms, runner->round_timeout_ms);
}

static struct request request_of(const struct runner *runner, uint32_t timeout_ms)
{
    return (struct request){timeout_ms, runner->setup.options.stop,
                            .no_retries = runner->no_retries};
}

// How far a run got before its time-out is the clock's doing.
static void count_work(struct runner *runner, const struct run *run)
{
    runner->runs++;
    runner->work += run->outcome == OUTCOME_HANG && !run->is_deadlock
                        ? (uint64_t)runner_timeout_ms(runner) * 1000 * BRANCHES_PER_MICRO
                        : RUN_WORK + run->branches + run->operands.count * RECORD_WORK;
}

static void count_run(struct runner *runner, const struct run *run)
{
    struct fuzzer_stats *stats = &runner->stats;
    count_work(runner, run);
    stats->lost_runs += run->retries;
    stats->execs += run->retries;
    if (run->outcome == OUTCOME_LOST) {
        if (!run->why_lost)
            return;
        stats->lost_runs++;
        explain_loss(runner, run->why_lost);
    }
    stats->execs++;
    stats->passed_runs += run->outcome == OUTCOME_EXIT && run->code == 0;
    stats->rejected_runs += run->outcome == OUTCOME_EXIT && run->code != 0;
    stats->crashing_runs += run->outcome == OUTCOME_CRASH;
    stats->timed_out_runs += run->outcome == OUTCOME_HANG;
}

static void do_without_cmplog(struct runner *runner, const char *reason)
{
    if (!runner->cmplog_is_missed && !runner_was_stopped(runner))
        log_note(runner->setup.log, "going on without the operands of comparisons: %s", reason);
    runner->cmplog_is_missed = true;
    runner->setup.cmplog = NULL;
}

void runner_cmplog(struct runner *runner, const struct input *inputs, size_t count,
                   struct site_list sites, struct run *runs)
{
    struct executor *cmplog = runner->setup.cmplog;
    struct error error = {"nothing captures them for this target"};
    uint32_t timeout_ms = MIN(runner_timeout_ms(runner), UINT32_MAX / CMPLOG_PATIENCE);
    struct request request = request_of(runner, timeout_ms * CMPLOG_PATIENCE);
    request.only_sites = sites;
    if (!cmplog || !executor_run(cmplog, request, inputs, count, runs, &error)) {
        do_without_cmplog(runner, error.message);
        for (size_t i = 0; i < count; i++)
            runs[i] = (struct run){.outcome = OUTCOME_LOST};
    }
    for (size_t i = 0; i < count; i++) {
        runner->stats.execs += runs[i].outcome != OUTCOME_LOST || runs[i].why_lost;
        count_work(runner, &runs[i]);
    }
    runner->stats.elapsed_ms = (clock_micros() - runner->started_us) / 1000;
}

// Only runs that exited are worth the cmplog executor's time, as feedbacks see no others.
static void add_observations(struct runner *runner, const struct input *inputs, size_t count,
                             struct run *runs)
{
    struct input exited[BATCH_MAX_INPUTS];
    struct run observations[BATCH_MAX_INPUTS];
    size_t exits = 0;
    for (size_t i = 0; i < count; i++)
        if (runs[i].outcome == OUTCOME_EXIT)
            exited[exits++] = inputs[i];
    if (exits > 0)
        runner_cmplog(runner, exited, exits, ALL_SITES, observations);
    for (size_t i = count; exits > 0 && i-- > 0;) {
        if (runs[i].outcome != OUTCOME_EXIT || observations[--exits].outcome != OUTCOME_EXIT)
            continue;
        runs[i].operands = observations[exits].operands;
        runs[i].cmplog_edges = observations[exits].edges;
    }
}

static bool execute(struct runner *runner, const struct input *inputs, size_t count,
                    struct run *runs, struct request request, struct error *error)
{
    struct fuzzer_stats *stats = &runner->stats;
    struct executor *executor = runner->setup.executor;

    uint64_t before = clock_micros();
    if (!executor_run(executor, request, inputs, count, runs, error)) {
        runner_check_files(runner, error); // the likelier cause
        return false;
    }
    uint64_t now = clock_micros();

    uint64_t timed_out = stats->timed_out_runs, work = runner->work;
    for (size_t i = 0; i < count; i++)
        count_run(runner, &runs[i]);
    runner->branches_each = (runner->work - work) / (count ? count : 1) - RUN_WORK;

    // Runs are timed only by the batch, so this is the slowest mean.
    runner->each_us = (now - before) / (count ? count : 1);
    uint32_t each_ms = (uint32_t)(runner->each_us / 1000);
    if (stats->timed_out_runs == timed_out && each_ms > stats->slowest_run_ms)
        stats->slowest_run_ms = each_ms;

    stats->elapsed_ms = (now - runner->started_us) / 1000;
    if (runner->cmplog_on_all)
        add_observations(runner, inputs, count, runs);
    return stats->elapsed_ms < runner->next_tick_ms || runner_tick(runner, error);
}

bool runner_run_for_news(struct runner *runner, const struct novelty *known,
                         const struct input *inputs, size_t count, struct run *runs,
                         struct error *error)
{
    struct request request = request_of(runner, runner_timeout_ms(runner));
    request.known = known;
    return execute(runner, inputs, count, runs, request, error);
}

bool runner_run(struct runner *runner, const struct input *inputs, size_t count, struct run *runs,
                struct error *error)
{
    return runner_run_for_news(runner, NULL, inputs, count, runs, error);
}

bool runner_wants_long_batches(const struct runner *runner)
{
    const struct fuzzer_setup *setup = &runner->setup;
    return setup->executor->takes_long_batches && !runner->cmplog_on_all &&
           setup->options.heap_check != HEAP_CHECK_ALL &&
           runner->branches_each < SHORT_RUN_BRANCHES && setup->executor->restores;
}

static struct request patient_request(const struct runner *runner, bool fresh)
{
    struct request request = request_of(runner, MAX(runner->stats.timeout_ms, PATIENT_TIMEOUT_MS));
    request.fresh = fresh;
    return request;
}

static bool repeat(struct runner *runner, struct request request, struct input input, size_t count,
                   struct run *runs, struct error *error)
{
    struct input inputs[BATCH_MAX_INPUTS];
    for (size_t i = 0; i < BATCH_MAX_INPUTS; i++)
        inputs[i] = input;
    return execute(runner, inputs, count, runs, request, error);
}

bool runner_repeat_here(struct runner *runner, struct input input, size_t count, struct run *runs,
                        struct error *error)
{
    return repeat(runner, patient_request(runner, false), input, count, runs, error);
}

bool runner_repeat(struct runner *runner, struct input input, size_t count, struct run *runs,
                   struct error *error)
{
    return repeat(runner, patient_request(runner, true), input, count, runs, error);
}

bool runner_insist(struct runner *runner, struct input input, struct run *run, struct error *error)
{
    struct request request = patient_request(runner, true);
    request.stop = NULL;
    return repeat(runner, request, input, 1, run, error);
}

static uint64_t real_effort(const struct runner *runner)
{
    uint64_t all = fuzzer_must_repeat(&runner->setup.options) ? runner->work / BRANCHES_PER_MICRO
                                                              : clock_micros() - runner->started_us;
    return all - runner->effort_aside - runner->slow.left_out;
}

uint64_t runner_effort(const struct runner *runner)
{
    const struct slow_turn *slow = &runner->slow;
    return slow->is_on
               ? slow->effort + (uint64_t)((double)(runner->runs - slow->runs) * slow->mean_effort)
               : real_effort(runner);
}

void runner_set_aside(struct runner *runner, uint64_t began)
{
    runner->effort_aside += runner->slow.is_on ? 0 : runner_effort(runner) - began;
}

double runner_mean_effort(const struct runner *runner)
{
    return (double)(runner_effort(runner) + 1) / (double)(runner->runs + 1);
}

void runner_begin_slow_turn(struct runner *runner)
{
    runner->slow = (struct slow_turn){true, runner_effort(runner), runner->runs,
                                      runner_mean_effort(runner), runner->slow.left_out};
}

uint64_t runner_end_slow_turn(struct runner *runner)
{
    uint64_t real = real_effort(runner);
    runner->slow.left_out += real - runner_effort(runner); // may wrap, and is added up modulo 2^64
    runner->slow.is_on = false;
    return real - runner->slow.effort;
}

enum file_change runner_check_files(struct runner *runner, struct error *why)
{
    const struct target_control *target = &runner->setup.target;
    runner->next_file_check_ms = runner->stats.elapsed_ms + FILE_CHECK_MS;
    return target->check_files ? target->check_files(target->owner, why) : FILE_SAME;
}

bool runner_tick(struct runner *runner, struct error *error)
{
    const struct listener *listener = &runner->setup.listener;
    runner->stats.elapsed_ms = (clock_micros() - runner->started_us) / 1000;
    runner->next_tick_ms = runner->stats.elapsed_ms + TICK_MS;
    if (runner->stats.elapsed_ms >= runner->next_file_check_ms &&
        runner_check_files(runner, error) != FILE_SAME)
        return false;
    return !listener->tick || listener->tick(listener->context, &runner->stats, error);
}

bool runner_report(struct runner *runner, struct finding finding, struct error *error)
{
    const struct listener *listener = &runner->setup.listener;
    // What a target does once its code has changed under it is no finding.
    struct error why;
    if (finding.kind != FINDING_QUEUE && runner_check_files(runner, &why) == FILE_OVERWRITTEN)
        return fail(error, "%s", why.message);
    struct fuzzer_stats *stats = &runner->stats;
    if (finding.kind == FINDING_CRASH) {
        finding.id = stats->crashes++;
        stats->heap_faults += finding.heap_fault != NULL;
        stats->last_crash_ms = MAX(stats->elapsed_ms, 1);
        stats->execs_at_last_crash = stats->execs;
        runner->has_crash = true;
    } else if (finding.kind == FINDING_UNCONFIRMED_CRASH) {
        finding.id = stats->unconfirmed_crashes++;
    } else if (finding.kind == FINDING_HANG) {
        finding.id = stats->hangs++;
        stats->last_hang_ms = MAX(stats->elapsed_ms, 1);
    }
    if (finding.kind != FINDING_QUEUE)
        finding.input = post_processing_apply(runner->post_processing, finding.input);
    if (!finding.origin.seed_name) {
        finding.time_ms = runner->stats.elapsed_ms;
        finding.execs = runner->stats.execs;
    }
    return !listener->found || listener->found(listener->context, &finding, error);
}

bool runner_was_stopped(const struct runner *runner)
{
    return runner->setup.options.stop && *runner->setup.options.stop;
}

bool runner_has_new_crash(const struct runner *runner)
{
    const struct listener *listener = &runner->setup.listener;
    return runner->has_crash &&
           !(listener->knows_crashes && listener->knows_crashes(listener->context));
}

bool runner_stops_at_crash(const struct runner *runner)
{
    return runner->setup.options.stop_at_crash && runner_has_new_crash(runner);
}

bool runner_is_done(const struct runner *runner)
{
    const struct fuzzer_options *options = &runner->setup.options;
    return runner_was_stopped(runner) || runner_stops_at_crash(runner) ||
           (options->max_execs && runner->stats.execs >= options->max_execs) ||
           (options->max_seconds && runner->stats.elapsed_ms / 1000 >= options->max_seconds);
}
