#include "fuzz/dry_run.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

enum {
    MAX_DEAF_HANGS = 2, // seeds that time out untouched before we give up: each costs a second
    FAR_PERCENT = 25,   // of the way from the fewest edges of any sample to the most
};

// A seed, brought within -g and -G, and what its first run showed.
struct candidate {
    const char *name;
    struct input input;
    uint8_t *padded; // owns the bytes, if the seed was too short
    bool usable;
    uint32_t edges;
};

struct survey {
    struct pace *pace;
    struct candidate *candidates;
    size_t count;
    size_t exits, crashes, hangs;
    bool read_input, used_socket;
    uint32_t fewest_edges, most_edges; // among the exits
};

static struct candidate fit(const struct seed *seed, const struct campaign_setup *setup, bool quiet)
{
    const struct campaign_options *options = &setup->options;
    struct candidate candidate = {.name = seed->name, .input = seed->input};
    if (seed->input.size > options->max_length) {
        if (!quiet)
            log_note(setup->log, "using the first %u bytes of seed %s (-G)", options->max_length,
                     seed->name);
        candidate.input.size = options->max_length;
    } else if (seed->input.size < options->min_length) {
        candidate.padded = allocate(options->min_length, 1);
        if (seed->input.size > 0)
            memcpy(candidate.padded, seed->input.data, seed->input.size);
        candidate.input = (struct input){candidate.padded, options->min_length};
    }
    return candidate;
}

static struct origin seed_origin(const struct candidate *candidate)
{
    return (struct origin){candidate->name, .parent = NO_ENTRY, .partner = NO_ENTRY};
}

static void note_first_run(struct survey *survey, struct candidate *candidate,
                           const struct run *run, const struct runner *runner)
{
    const struct log *log = runner->setup.log;
    if (run->outcome == OUTCOME_LOST) {
        if (run->why_lost)
            log_note(log, "skipping seed %s: its run was lost", candidate->name);
        return;
    }
    survey->read_input |= run->read_input;
    survey->used_socket |= run->used_socket;
    if (run->outcome == OUTCOME_CRASH) {
        survey->crashes++;
        log_note(log, "skipping seed %s: it crashes the target with signal %d (%s)",
                 candidate->name, run->code, strsignal(run->code));
    } else if (run->outcome == OUTCOME_HANG) {
        survey->hangs++;
        log_note(log, "skipping seed %s: it runs for more than %u ms", candidate->name,
                 runner->stats.timeout_ms);
    } else {
        survey->exits++;
        candidate->usable = true;
        candidate->edges = run->edges.count;
        survey->fewest_edges = MIN(survey->fewest_edges, run->edges.count);
        survey->most_edges = MAX(survey->most_edges, run->edges.count);
    }
}

// Where the back end cannot see whether the target reads, the spy looks, until it has seen it do
// so.
static void check_reading(const struct survey *survey, struct runner *runner, struct input input,
                          struct run *run)
{
    if (survey->read_input || run->outcome == OUTCOME_LOST || !runner->setup.spy ||
        !runner->setup.executor->assumes_reading)
        return;
    struct run seen;
    runner_spy(runner, &input, 1, ALL_SITES, &seen);
    if (seen.outcome != run->outcome || seen.code != run->code)
        return;
    run->read_input = seen.read_input;
    run->used_socket = seen.used_socket;
}

// Runs every seed once, before anything is queued: a target that cannot be fuzzed leaves nothing.
static bool take_survey(struct survey *survey, struct judge *judge, struct error *error)
{
    struct runner *runner = judge->runner;
    runner->stats.progress = (struct progress){"trying the seeds", 0, survey->count};
    for (size_t i = 0; i < survey->count && !runner_was_stopped(runner); i++) {
        struct candidate *candidate = &survey->candidates[i];
        struct run run;
        if (!runner_run(runner, &candidate->input, 1, &run, error))
            return false;
        runner->stats.progress.done++;
        // Whoever asks to stop at a crash wants to hear of this one too.
        if (run.outcome == OUTCOME_CRASH && runner->setup.options.stop_at_crash) {
            struct origin origin = seed_origin(candidate);
            if (!judge_runs(judge, &candidate->input, &origin, &run, 1, error))
                return false;
            if (runner->has_crash)
                break;
        }
        check_reading(survey, runner, candidate->input, &run);
        note_first_run(survey, candidate, &run, runner);
        if (survey->hangs >= MAX_DEAF_HANGS && !survey->read_input)
            break;
    }
    return true;
}

static bool check_survey(const struct survey *survey, struct error *error)
{
    bool deaf = !survey->read_input && survey->exits + survey->hangs > 0;
    if (deaf && survey->used_socket)
        return fail(error, "the target waits on a socket and never read its input; only files and "
                           "stdin are fuzzed, so give it the option that makes it read one");
    if (deaf)
        return fail(error, "the target never read its input; if it takes a file name, put @@ "
                           "where the name goes, and check its other arguments with `run`");
    if (survey->exits > 0 && survey->most_edges == 0)
        return fail(error, "no seed covers any edge in the traced modules; name the code to trace "
                           "with --module, and check --skip-module");
    if (survey->exits > 0)
        return true;

    const char *remedy = "give -i an input that the target handles normally";
    if (survey->hangs > survey->crashes)
        remedy = survey->used_socket
                     ? "the target waits on a socket, and only files and stdin are fuzzed"
                     : "raise the time-out with -t, or give -i a smaller input";
    if (survey->count == 0)
        return fail(error, "no entry of the queue is usable; %s", remedy);
    return fail(error, "no usable seed among %zu (%zu crash, %zu hang); %s", survey->count,
                survey->crashes, survey->hangs, remedy);
}

static int by_size(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    if (a->input.size != b->input.size)
        return a->input.size < b->input.size ? -1 : 1;
    return strcmp(a->name, b->name);
}

// Most samples are in a format that the target rejects, which marks the near end of the scale.
// Small ones go first, so that of samples that fare alike the smallest is queued.
static void choose_samples(struct survey *survey)
{
    uint32_t span = survey->most_edges - survey->fewest_edges;
    uint64_t far = survey->fewest_edges + (uint64_t)span * FAR_PERCENT / 100;
    for (size_t i = 0; i < survey->count; i++)
        survey->candidates[i].usable &= survey->candidates[i].edges >= far;
    qsort(survey->candidates, survey->count, sizeof *survey->candidates, by_size);
}

static bool queue_seeds(struct survey *survey, struct judge *judge, struct error *error)
{
    for (size_t i = 0; i < survey->count && !runner_was_stopped(judge->runner); i++) {
        struct candidate *candidate = &survey->candidates[i];
        judge->runner->stats.progress = (struct progress){"queueing the seeds", i, survey->count};
        if (!candidate->usable)
            continue;
        struct origin origin = seed_origin(candidate);
        size_t known = judge->corpus->count;
        struct run run;
        if (!runner_run(judge->runner, &candidate->input, 1, &run, error) ||
            !judge_runs(judge, &candidate->input, &origin, &run, 1, error))
            return false;
        candidate->usable = judge->corpus->count > known;
        if (candidate->usable && !pace_time(survey->pace, judge->runner, candidate->input, error))
            return false;
    }
    return true;
}

static void name_samples(const struct survey *survey, const struct log *log)
{
    char *names = NULL;
    for (size_t i = 0; i < survey->count; i++) {
        const struct candidate *candidate = &survey->candidates[i];
        if (!candidate->usable)
            continue;
        char *longer =
            format_string("%s%s%s", names ? names : "", names ? ", " : "", candidate->name);
        free(names);
        names = longer;
    }
    log_note(log, "of %zu built-in samples, keeping those that the target gets furthest with: %s",
             survey->count, names);
    free(names);
}

static bool conduct(struct survey *survey, struct judge *judge, bool samples, struct error *error)
{
    struct runner *runner = judge->runner;
    bool resumed = judge->corpus->count > 0;
    if (!take_survey(survey, judge, error))
        return false;
    if (runner_was_stopped(runner) ||
        (runner->has_crash && survey->exits == 0 && runner->setup.options.stop_at_crash))
        return true;
    if (!resumed && !check_survey(survey, error))
        return false;
    if (samples && survey->exits > 0)
        choose_samples(survey);
    if (!queue_seeds(survey, judge, error))
        return false;
    if (runner_was_stopped(runner))
        return true;

    size_t queued = judge->corpus->count;
    if (queued == 0)
        return fail(error, "no seed ran to its end every time; check the target with `run`, and "
                           "try --reset fork or a longer time-out (-t)");
    if (samples && !resumed)
        name_samples(survey, runner->setup.log);
    else if (!resumed && queued < survey->exits)
        log_note(runner->setup.log, "skipping %zu of %zu seeds that cover nothing new",
                 survey->exits - queued, survey->count);
    pace_set_limits(survey->pace, judge);
    return true;
}

bool dry_run(struct judge *judge, struct pace *pace, const struct seed *seeds, size_t count,
             bool samples, struct error *error)
{
    struct survey survey = {
        .pace = pace,
        .candidates = allocate(count, sizeof *survey.candidates),
        .count = count,
        .fewest_edges = UINT32_MAX,
    };
    for (size_t i = 0; i < count; i++)
        survey.candidates[i] = fit(&seeds[i], &judge->runner->setup, samples);

    bool ok = conduct(&survey, judge, samples, error);
    for (size_t i = 0; i < count; i++)
        free(survey.candidates[i].padded);
    free(survey.candidates);
    judge->runner->stats.progress = (struct progress){0};
    return ok;
}
