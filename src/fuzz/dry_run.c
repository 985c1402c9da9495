#include "fuzz/dry_run.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "exec/crash_text.h"
#include "fuzz/lengths.h"

enum {
    MAX_DEAF_HANGS = 2, // seeds that time out untouched before we give up: each costs a second
    FAR_PERCENT = 25,   // of the way from the fewest edges of any sample to the most
};

// A seed, and what its first run showed.
struct candidate {
    size_t index; // in the source
    const char *name;
    uint32_t size, edges;
    bool tried, exits, queued;
};

struct survey {
    struct evaluator *evaluator;
    struct runner *runner;
    const struct seed_source *source;
    struct candidate *candidates;
    size_t count;
    uint8_t *padding; // holds a seed that was too short
    size_t tried, exits, crashes, hangs;
    size_t rejected; // of the exits
    bool read_input, used_socket;
    uint32_t fewest_edges, most_edges; // among the exits
};

// Reads a seed, brings it within -g and -G, and selects its context.
static bool fetch(struct survey *survey, struct candidate *candidate, struct input *input,
                  struct error *error)
{
    const struct fuzzer_setup *setup = &survey->runner->setup;
    const struct fuzzer_options *options = &setup->options;
    struct seed seed;
    if (!survey->source->read(survey->source->context, candidate->index, &seed, error))
        return false;
    *input = seed.input;
    if (input->size > longest_accepted(options)) {
        if (!survey->source->are_samples && !candidate->tried)
            log_note(setup->log, "using the first %u bytes of seed %s (-G)", options->max_length,
                     seed.name);
        input->size = options->max_length;
    } else if (input->size < options->min_length) {
        memset(survey->padding, 0, options->min_length);
        if (input->size > 0)
            memcpy(survey->padding, input->data, input->size);
        *input = (struct input){survey->padding, options->min_length};
    }
    candidate->name = seed.name;
    candidate->size = input->size;
    return evaluator_select_context(survey->evaluator, seed.context, error);
}

static void note_first_run(struct survey *survey, struct candidate *candidate,
                           const struct run *run)
{
    const struct log *log = survey->runner->setup.log;
    if (run->outcome == OUTCOME_LOST && !run->why_lost)
        return;
    candidate->tried = true;
    survey->tried++;
    if (run->outcome == OUTCOME_LOST) {
        log_note(log, "skipping seed %s: its run was lost", candidate->name);
        return;
    }

    survey->read_input |= run->read_input;
    survey->used_socket |= run->used_socket;
    if (run->outcome == OUTCOME_CRASH) {
        survey->crashes++;
        log_note(log, "the seed %s crashes the target, by %s", candidate->name,
                 crash_text(run->crash, run->code, run->exit_status).text);
    } else if (run->outcome == OUTCOME_HANG) {
        survey->hangs++;
        if (run->is_deadlock)
            log_note(log, "the seed %s hangs the target in a deadlock", candidate->name);
        else
            log_note(log, "the seed %s runs for more than %u ms", candidate->name,
                     survey->runner->stats.timeout_ms);
    } else {
        bool is_rejected = runner_rejects(survey->runner, run);
        survey->exits++;
        survey->rejected += is_rejected;
        candidate->exits = true;
        candidate->edges = is_rejected ? 0 : run->edges.count;
        survey->fewest_edges = MIN(survey->fewest_edges, candidate->edges);
        survey->most_edges = MAX(survey->most_edges, candidate->edges);
    }
}

// Where the back end cannot see whether the target reads, the cmplog executor looks, until it has
// seen it do so.
static void check_reading(const struct survey *survey, struct runner *runner, struct input input,
                          struct run *run)
{
    if (survey->read_input || run->outcome == OUTCOME_LOST || !runner->setup.cmplog ||
        !runner->setup.executor->assumes_reading)
        return;
    struct run seen;
    runner_cmplog(runner, &input, 1, ALL_SITES, &seen);
    if (seen.outcome != run->outcome || seen.code != run->code)
        return;
    run->read_input = seen.read_input;
    run->used_socket = seen.used_socket;
}

// Runs a seed, and reports it if it fails. One that exits is judged only if `may_queue`.
static bool try_seed(struct survey *survey, struct candidate *candidate, bool may_queue,
                     struct error *error)
{
    struct evaluator *evaluator = survey->evaluator;
    struct input input;
    struct run run;
    if (!fetch(survey, candidate, &input, error) ||
        !runner_run(survey->runner, &input, 1, &run, error))
        return false;
    if (!candidate->tried) {
        check_reading(survey, survey->runner, input, &run);
        note_first_run(survey, candidate, &run);
    }
    // A target that waits for something else would do so on any input.
    if (run.outcome == OUTCOME_EXIT ? !may_queue : run.outcome == OUTCOME_HANG && !run.read_input)
        return true;

    struct origin origin = {candidate->name, .parent = NO_ENTRY, .partner = NO_ENTRY};
    size_t known = evaluator->corpus->count;
    if (!evaluate_runs(evaluator, &input, &origin, &run, 1, error))
        return false;
    candidate->queued = evaluator->corpus->count > known;
    return !candidate->queued || pace_time(&evaluator->pace, survey->runner, input, error);
}

static bool must_end(const struct survey *survey)
{
    const struct runner *runner = survey->runner;
    return runner_was_stopped(runner) || (runner_stops_at_crash(runner) && survey->crashes > 0);
}

// Nothing is queued until the target is seen to be fit for fuzzing. Samples must all be compared.
static bool take_survey(struct survey *survey, struct error *error)
{
    for (size_t i = 0; i < survey->count && !must_end(survey); i++) {
        survey->runner->stats.progress = (struct progress){"trying the seeds", i, survey->count};
        if (!try_seed(survey, &survey->candidates[i], false, error))
            return false;
        if (survey->read_input ? survey->most_edges > 0 && !survey->source->are_samples
                               : survey->hangs >= MAX_DEAF_HANGS)
            break;
    }
    return true;
}

static bool check_survey(const struct survey *survey, struct error *error)
{
    bool deaf = !survey->read_input && survey->exits + survey->hangs > 0;
    bool calls_function = survey->runner->setup.calls_function;
    if (deaf && calls_function)
        return fail(error,
                    "the function never read its input, or the target did not get as far as "
                    "calling it; see what it says with `truzz-pt run`, and check --function");
    if (deaf && survey->runner->setup.takes_sessions)
        return fail(error, "the target never took a message; see what it says with `truzz-pt run`, "
                           "or name another socket with --port");
    if (deaf && survey->used_socket)
        return fail(error,
                    "the target uses a socket and never read its input; see what it says with "
                    "`truzz-pt run`; to fuzz that socket, give it a fixed port, and leave out @@");
    if (deaf)
        return fail(error, "the target never read its input; if it takes a file name, put @@ "
                           "where the name goes, and check its other arguments with `run`; --input "
                           "argv passes the input as arguments");
    // A function may have no branch at all.
    if (survey->exits > 0 && survey->most_edges == 0 && !calls_function)
        return fail(error, "no seed covers any edge in the traced modules; name the code to trace "
                           "with --module, and check --skip-module");
    if (survey->exits > survey->rejected && survey->most_edges == 0)
        log_note(survey->runner->setup.log,
                 "no seed covers any edge; if the function is in a module that is not traced, name "
                 "that with --module");
    if (survey->exits > 0)
        return true;

    const char *remedy = "give -i an input that the target handles normally";
    if (calls_function)
        remedy = "a function that crashes on every seed may take other arguments, or need another "
                 "call first; check --function with `truzz-pt run`";
    if (survey->hangs > survey->crashes)
        remedy = survey->used_socket && !survey->runner->setup.takes_sessions
                     ? "the target waits on a socket; to fuzz that socket, leave out @@"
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
    if (a->size != b->size)
        return a->size < b->size ? -1 : 1;
    return strcmp(a->name, b->name);
}

// Most samples are in a format that the target rejects, which marks the near end of the scale.
// Small ones go first, so that of samples that fare alike the smallest is queued.
static void choose_samples(struct survey *survey)
{
    uint32_t span = survey->most_edges - survey->fewest_edges;
    uint64_t far = survey->fewest_edges + (uint64_t)span * FAR_PERCENT / 100;
    for (size_t i = 0; i < survey->count; i++)
        survey->candidates[i].exits &= survey->candidates[i].edges >= far;
    qsort(survey->candidates, survey->count, sizeof *survey->candidates, by_size);
}

static bool queue_seeds(struct survey *survey, struct error *error)
{
    for (size_t i = 0; i < survey->count && !must_end(survey); i++) {
        struct candidate *candidate = &survey->candidates[i];
        survey->runner->stats.progress = (struct progress){"queueing the seeds", i, survey->count};
        if ((candidate->exits || !candidate->tried) && !try_seed(survey, candidate, true, error))
            return false;
    }
    return true;
}

static void name_samples(const struct survey *survey, const struct log *log)
{
    char *names = NULL;
    for (size_t i = 0; i < survey->count; i++) {
        const struct candidate *candidate = &survey->candidates[i];
        if (!candidate->queued)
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

static void count_skipped(const struct survey *survey, const struct log *log)
{
    size_t queued = survey->evaluator->corpus->count;
    size_t rejected = survey->evaluator->takes_rejected_seeds ? 0 : survey->rejected;
    if (rejected)
        log_note(log, "the harness rejects %zu of %zu seeds", rejected, survey->count);
    if (queued + rejected < survey->exits)
        log_note(log, "skipping %zu of %zu seeds that cover nothing new",
                 survey->exits - rejected - queued, survey->count);
}

static bool conduct(struct survey *survey, struct error *error)
{
    const struct corpus *corpus = survey->evaluator->corpus;
    const struct log *log = survey->runner->setup.log;
    bool resumed = corpus->count > 0, samples = survey->source->are_samples;
    if (!take_survey(survey, error) ||
        (!must_end(survey) && !resumed && !check_survey(survey, error)))
        return false;
    if (samples && survey->exits > 0 && !must_end(survey))
        choose_samples(survey);
    if (!queue_seeds(survey, error))
        return false;
    if (corpus->count == 0 && survey->rejected && !must_end(survey)) {
        log_note(log, "the harness rejects every seed, so the queue starts with rejected ones");
        survey->evaluator->takes_rejected_seeds = true;
        if (!queue_seeds(survey, error))
            return false;
    }
    if (must_end(survey)) {
        if (survey->tried < survey->count && !samples)
            log_note(log, "%zu of %zu seeds were not run before the campaign's end",
                     survey->count - survey->tried, survey->count);
        return true;
    }

    if (corpus->count == 0)
        return fail(error, "no seed ran to its end every time; check the target with `run`, and "
                           "try --reset fork or a longer time-out (-t)");
    if (samples && !resumed)
        name_samples(survey, log);
    else if (!resumed)
        count_skipped(survey, log);
    survey->runner->stats.timeout_ms = survey->evaluator->pace.timeout_ms;
    return true;
}

bool dry_run(struct evaluator *evaluator, const struct seed_source *seeds, struct error *error)
{
    struct survey survey = {
        .evaluator = evaluator,
        .runner = evaluator->runner,
        .source = seeds,
        .candidates = allocate(seeds->count, sizeof *survey.candidates),
        .count = seeds->count,
        .padding = allocate(evaluator->runner->setup.options.min_length, 1),
        .fewest_edges = UINT32_MAX,
    };
    for (size_t i = 0; i < survey.count; i++)
        survey.candidates[i].index = i;

    bool ok = conduct(&survey, error);

    free(survey.padding);
    free(survey.candidates);
    evaluator->runner->stats.progress = (struct progress){0};
    return ok;
}
