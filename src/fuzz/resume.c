#include "fuzz/resume.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

enum {
    REPLAYS = 2,       // of each entry; the second shows the edges that vary
    MAX_DEAF_RUNS = 2, // entries that the target may leave unread, before any that it reads
};

struct replay {
    struct judge *judge;
    struct runner *runner;
    const struct legacy *legacy;
    size_t deaf_runs;
    bool read_input;
    bool *crashes; // by index in the saved queue: it crashes the target now
};

// Also selects its context. A file that cannot serve gives a relic without a name.
static bool read_relic(const struct replay *replay, enum finding_kind kind, size_t index,
                       struct relic *relic, struct error *error)
{
    if (replay->legacy->read(replay->legacy->context, kind, index, relic))
        return judge_select_context(replay->judge, relic->context, error);
    relic->name = NULL;
    return true;
}

static const struct run *find_misfit(const struct run *runs)
{
    for (size_t i = 0; i < REPLAYS; i++)
        if (runs[i].outcome != OUTCOME_EXIT)
            return &runs[i];
    return NULL;
}

static bool check_hearing(struct replay *replay, const struct run *run, struct error *error)
{
    replay->read_input |= run->read_input;
    replay->deaf_runs += run->outcome == OUTCOME_EXIT || run->outcome == OUTCOME_HANG;
    return replay->read_input ||
           replay->deaf_runs < MIN(MAX_DEAF_RUNS, replay->legacy->counts[FINDING_QUEUE]) ||
           fail(error, "the target never read its input; give it the arguments that the campaign "
                       "had, which are in its file `cmdline`");
}

static bool replay_entry(struct replay *replay, size_t index, struct error *error)
{
    struct runner *runner = replay->runner;
    struct relic relic;
    runner->stats.progress.done++;
    if (!read_relic(replay, FINDING_QUEUE, index, &relic, error))
        return false;
    if (!relic.name || relic.input.size < runner->setup.options.min_length ||
        relic.input.size > runner->setup.options.max_length)
        return true;

    struct input inputs[REPLAYS] = {relic.input, relic.input};
    struct run runs[REPLAYS];
    if (!runner_run(runner, inputs, REPLAYS, runs, error) || !check_hearing(replay, runs, error))
        return false;
    // It ran to its end when it was saved, so it gets a second chance, in a fresh worker.
    if (find_misfit(runs) && !runner_repeat(runner, relic.input, REPLAYS, runs, error))
        return false;
    if (find_misfit(runs)) {
        replay->crashes[index] = find_misfit(runs)->outcome == OUTCOME_CRASH;
        return true;
    }

    struct pace *pace = &replay->judge->pace;
    if (!judge_restore(replay->judge, relic.input, relic.origin, runs, REPLAYS, error))
        return false;
    replay->legacy->queued(replay->legacy->context, index);
    bool sets_pace = relic.origin.seed_name || pace->seeds == 0;
    return !sets_pace || pace_time(pace, runner, relic.input, error);
}

static bool replay_queue(struct replay *replay, struct error *error)
{
    const struct corpus *corpus = replay->judge->corpus;
    size_t count = replay->legacy->counts[FINDING_QUEUE];
    for (size_t i = 0; i < count && !runner_was_stopped(replay->runner); i++)
        if (!replay_entry(replay, i, error))
            return false;
    if (runner_was_stopped(replay->runner))
        return true;

    if (corpus->count > 0 && corpus->coverage.edges == 0)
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
    for (size_t i = 0; i < replay->legacy->counts[kind] && !runner_was_stopped(runner); i++) {
        struct relic relic;
        runner->stats.progress.done++;
        if (!read_relic(replay, kind, i, &relic, error))
            return false;
        if (!relic.name)
            continue;
        if (strstr(relic.name, ",heap:"))
            heap_check_recall(&replay->judge->heap_check, runner, relic.input);
        else if (!faults_recall(&replay->judge->faults, runner, kind, relic.input, error))
            return false;
    }
    return true;
}

// Each costs a time-out, so they get the short one even where the campaign does not.
static bool replay_hangs(struct replay *replay, struct error *error)
{
    struct campaign_stats *stats = &replay->runner->stats;
    uint32_t timeout_ms = stats->timeout_ms;
    stats->timeout_ms = pace_timeout_ms(&replay->judge->pace, timeout_ms);
    bool ok = replay_faults(replay, FINDING_HANG, error);
    stats->timeout_ms = timeout_ms;
    return ok;
}

// After the target has changed, what was a queue entry may be a crash.
static bool report_new_crashes(struct replay *replay, struct error *error)
{
    const struct legacy *legacy = replay->legacy;
    for (size_t i = 0; i < legacy->counts[FINDING_QUEUE]; i++) {
        struct relic relic;
        if (!replay->crashes[i])
            continue;
        if (!read_relic(replay, FINDING_QUEUE, i, &relic, error))
            return false;
        if (!relic.name)
            continue;
        struct origin origin = {relic.name, .parent = NO_ENTRY, .partner = NO_ENTRY};
        struct run run;
        if (!runner_run(replay->runner, &relic.input, 1, &run, error) ||
            (run.outcome == OUTCOME_CRASH &&
             !judge_runs(replay->judge, &relic.input, &origin, &run, 1, error)))
            return false;
    }
    return true;
}

// Without a checkpoint, nothing says that the heap checker has seen these entries with this target.
static bool check_heap(struct replay *replay, struct error *error)
{
    struct judge *judge = replay->judge;
    size_t count = replay->legacy->checkpoint ? 0 : judge->corpus->count;
    struct origin origin = {.partner = NO_ENTRY, .stage = "resume"};
    for (; origin.parent < count && !runner_was_stopped(judge->runner); origin.parent++) {
        const struct entry *entry = judge->corpus->entries[origin.parent];
        judge->runner->stats.progress =
            (struct progress){"checking the heap", origin.parent, count};
        if (!judge_select_context(judge, entry->context, error) ||
            !heap_check_entry(&judge->heap_check, judge->runner, entry_input(entry), origin,
                              error) ||
            !runner_tick(judge->runner, error))
            return false;
    }
    return heap_check_flush(&judge->heap_check, judge->runner, error);
}

static void carry_over(struct campaign_stats *stats, const struct legacy *legacy)
{
    stats->cycles = legacy->stats.cycles;
    stats->cycles_without_finds = legacy->stats.cycles_without_finds;
    stats->slowest_run_ms = legacy->stats.slowest_run_ms;
    stats->crashes = (uint32_t)legacy->counts[FINDING_CRASH];
    stats->unconfirmed_crashes = (uint32_t)legacy->counts[FINDING_UNCONFIRMED_CRASH];
    stats->hangs = (uint32_t)legacy->counts[FINDING_HANG];
}

bool resume(struct judge *judge, const struct legacy *legacy, struct error *error)
{
    struct campaign_stats *stats = &judge->runner->stats;
    stats->progress = (struct progress){.task = "resuming"};
    for (size_t kind = 0; kind < FINDING_KINDS; kind++)
        stats->progress.total += legacy->counts[kind];

    struct replay replay = {judge, judge->runner, legacy,
                            .crashes = allocate(legacy->counts[FINDING_QUEUE], sizeof(bool))};
    judge->knows_earlier_faults = true;
    bool ok = replay_queue(&replay, error);
    carry_over(stats, legacy); // only now, or every entry would be owed the cycles so far
    ok = ok && replay_faults(&replay, FINDING_CRASH, error) &&
         replay_faults(&replay, FINDING_UNCONFIRMED_CRASH, error) && replay_hangs(&replay, error) &&
         report_new_crashes(&replay, error) && check_heap(&replay, error);
    free(replay.crashes);

    // These runs were counted when they were first made.
    stats->execs = stats->crashing_runs = stats->timed_out_runs = stats->lost_runs = 0;
    stats->passed_runs = stats->rejected_runs = 0;
    stats->execs_at_last_crash = 0;
    stats->progress = (struct progress){0};
    return ok;
}
