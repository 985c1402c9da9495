#include "fuzz/resume.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "fuzz/lengths.h"
#include "fuzz/post_processing.h"

enum {
    REPLAYS = 2,       // of each entry; the second shows the edges that vary
    MAX_DEAF_RUNS = 2, // entries that the target may leave unread, before any that it reads
};

struct replay {
    struct evaluator *evaluator;
    struct runner *runner;
    const struct resume_state *resume_state;
    size_t deaf_runs;
    bool read_input;
    bool *crashes; // by index in the saved queue: it crashes the target now
};

// Also selects its context. A file that cannot serve gives a saved input without a name.
static bool read_saved_input(const struct replay *replay, enum finding_kind kind, size_t index,
                             struct saved_input *saved_input, struct error *error)
{
    if (replay->resume_state->read(replay->resume_state->context, kind, index, saved_input))
        return evaluator_select_context(replay->evaluator, saved_input->context, error);
    saved_input->name = NULL;
    return true;
}

static const struct run *find_failure(const struct run *runs)
{
    for (size_t i = 0; i < REPLAYS; i++)
        if (runs[i].outcome != OUTCOME_EXIT)
            return &runs[i];
    return NULL;
}

static bool check_reading(struct replay *replay, const struct run *run, struct error *error)
{
    replay->read_input |= run->read_input;
    replay->deaf_runs += run->outcome == OUTCOME_EXIT || run->outcome == OUTCOME_HANG;
    return replay->read_input ||
           replay->deaf_runs < MIN(MAX_DEAF_RUNS, replay->resume_state->counts[FINDING_QUEUE]) ||
           fail(error, "the target never read its input; give it the arguments that the campaign "
                       "had, which are in its file `cmdline`");
}

static bool replay_entry(struct replay *replay, size_t index, struct error *error)
{
    struct runner *runner = replay->runner;
    struct saved_input saved_input;
    runner->stats.progress.done++;
    if (!read_saved_input(replay, FINDING_QUEUE, index, &saved_input, error))
        return false;
    if (!saved_input.name || saved_input.input.size < runner->setup.options.min_length ||
        saved_input.input.size > longest_accepted(&runner->setup.options))
        return true;

    struct input inputs[REPLAYS] = {saved_input.input, saved_input.input};
    struct run runs[REPLAYS];
    if (!runner_run(runner, inputs, REPLAYS, runs, error) || !check_reading(replay, runs, error))
        return false;
    // It ran to its end when it was saved, so it gets a second chance, in a fresh worker.
    if (find_failure(runs) && !runner_repeat(runner, saved_input.input, REPLAYS, runs, error))
        return false;
    if (find_failure(runs)) {
        replay->crashes[index] = find_failure(runs)->outcome == OUTCOME_CRASH;
        return true;
    }

    struct pace *pace = &replay->evaluator->pace;
    if (!evaluator_restore(replay->evaluator, saved_input.input, saved_input.origin, runs, REPLAYS,
                           error))
        return false;
    replay->resume_state->queued(replay->resume_state->context, index);
    bool sets_pace = saved_input.origin.seed_name || pace->seeds == 0;
    return !sets_pace || pace_time(pace, runner, saved_input.input, error);
}

static bool replay_queue(struct replay *replay, struct error *error)
{
    const struct corpus *corpus = replay->evaluator->corpus;
    size_t count = replay->resume_state->counts[FINDING_QUEUE];
    for (size_t i = 0; i < count && !runner_was_stopped(replay->runner); i++)
        if (!replay_entry(replay, i, error))
            return false;
    if (runner_was_stopped(replay->runner))
        return true;

    if (corpus->count > 0 && corpus->coverage.edges == 0 && !replay->runner->setup.calls_function)
        return fail(error, "the queue covers no edge in the traced modules; name the code to trace "
                           "with --module, and check --skip-module");
    if (corpus->count < count)
        log_note(replay->runner->setup.log,
                 "%zu of %zu queue entries are left out, since they crash, hang, cannot be read, "
                 "or do not fit -g and -G; their files stay",
                 count - corpus->count, count);
    return true;
}

// Runs the saved faults of one kind, so that their like is not saved again.
static bool replay_faults(struct replay *replay, enum finding_kind kind, struct error *error)
{
    struct runner *runner = replay->runner;
    for (size_t i = 0; i < replay->resume_state->counts[kind] && !runner_was_stopped(runner); i++) {
        struct saved_input saved_input;
        runner->stats.progress.done++;
        if (!read_saved_input(replay, kind, i, &saved_input, error))
            return false;
        if (!saved_input.name)
            continue;
        if (strstr(saved_input.name, ",heap:"))
            heap_faults_recall(&replay->evaluator->heap_check.faults, runner, saved_input.input);
        else if (!faults_recall(&replay->evaluator->faults, runner, kind, saved_input.input,
                                saved_input.schedule, error))
            return false;
    }
    return true;
}

// Each costs a time-out, so they get the short one even where the campaign does not.
static bool replay_hangs(struct replay *replay, struct error *error)
{
    struct fuzzer_stats *stats = &replay->runner->stats;
    uint32_t timeout_ms = stats->timeout_ms;
    stats->timeout_ms = pace_timeout_ms(&replay->evaluator->pace, timeout_ms);
    bool ok = replay_faults(replay, FINDING_HANG, error);
    stats->timeout_ms = timeout_ms;
    return ok;
}

// After the target has changed, what was a queue entry may be a crash.
static bool report_new_crashes(struct replay *replay, struct error *error)
{
    const struct resume_state *resume_state = replay->resume_state;
    for (size_t i = 0; i < resume_state->counts[FINDING_QUEUE]; i++) {
        struct saved_input saved_input;
        if (!replay->crashes[i])
            continue;
        if (!read_saved_input(replay, FINDING_QUEUE, i, &saved_input, error))
            return false;
        if (!saved_input.name)
            continue;
        struct origin origin = {saved_input.name, .parent = NO_ENTRY, .partner = NO_ENTRY};
        struct run run;
        if (!runner_run(replay->runner, &saved_input.input, 1, &run, error) ||
            (run.outcome == OUTCOME_CRASH &&
             !evaluate_runs(replay->evaluator, &saved_input.input, &origin, &run, 1, error)))
            return false;
    }
    return true;
}

// Without a checkpoint, nothing says that the heap checker has seen any entry with this target.
// With one, it has seen all but the newest. Seeds, large entries and the finds of twins never wait
// for it, so they do not count among those.
static uint32_t first_unchecked(const struct corpus *corpus, const struct resume_state *state)
{
    uint32_t id = state->checkpoint ? (uint32_t)corpus->count : 0;
    for (uint64_t waiting = state->stats.heap_unchecked; waiting > 0 && id > 0;) {
        const struct entry *entry = corpus->entries[--id];
        waiting -= entry->parent != NO_ENTRY && !is_large(entry->size);
    }
    return id;
}

static bool check_heap(struct replay *replay, struct error *error)
{
    struct evaluator *evaluator = replay->evaluator;
    size_t count = evaluator->corpus->count;
    struct origin origin = {.parent = first_unchecked(evaluator->corpus, replay->resume_state),
                            .partner = NO_ENTRY,
                            .stage = "resume"};
    for (; origin.parent < count && !runner_was_stopped(evaluator->runner); origin.parent++) {
        const struct entry *entry = evaluator->corpus->entries[origin.parent];
        evaluator->runner->stats.progress =
            (struct progress){"checking the heap", origin.parent, count};
        if (!evaluator_select_context(evaluator, entry->context, error) ||
            !heap_check_unseen(&evaluator->heap_check, evaluator->runner, entry_input(entry),
                               origin, error) ||
            !runner_tick(evaluator->runner, error))
            return false;
    }
    return heap_check_catch_up(&evaluator->heap_check, evaluator->runner, error);
}

static void carry_over(struct fuzzer_stats *stats, const struct resume_state *resume_state)
{
    stats->cycles = resume_state->stats.cycles;
    stats->cycles_without_finds = resume_state->stats.cycles_without_finds;
    stats->slowest_run_ms = resume_state->stats.slowest_run_ms;
    stats->crashes = (uint32_t)resume_state->counts[FINDING_CRASH];
    stats->unconfirmed_crashes = (uint32_t)resume_state->counts[FINDING_UNCONFIRMED_CRASH];
    stats->hangs = (uint32_t)resume_state->counts[FINDING_HANG];
}

bool resume(struct evaluator *evaluator, const struct resume_state *resume_state,
            struct error *error)
{
    struct fuzzer_stats *stats = &evaluator->runner->stats;
    stats->progress = (struct progress){.task = "resuming"};
    for (size_t kind = 0; kind < FINDING_KINDS; kind++)
        stats->progress.total += resume_state->counts[kind];

    struct replay replay = {evaluator, evaluator->runner, resume_state,
                            .crashes = allocate(resume_state->counts[FINDING_QUEUE], sizeof(bool))};
    evaluator->knows_earlier_faults = true;
    bool ok = replay_queue(&replay, error);
    carry_over(stats, resume_state); // only now, or every entry would be owed the cycles so far
    post_processing_suspend(evaluator->runner->post_processing, true);
    ok = ok && replay_faults(&replay, FINDING_CRASH, error) &&
         replay_faults(&replay, FINDING_UNCONFIRMED_CRASH, error) && replay_hangs(&replay, error);
    post_processing_suspend(evaluator->runner->post_processing, false);
    ok = ok && report_new_crashes(&replay, error) && check_heap(&replay, error);
    free(replay.crashes);

    // These runs were counted when they were first made.
    stats->execs = stats->crashing_runs = stats->timed_out_runs = stats->lost_runs = 0;
    stats->passed_runs = stats->rejected_runs = 0;
    stats->execs_at_last_crash = 0;
    stats->progress = (struct progress){0};
    return ok;
}
