// truzz-pt tmin: the shortest and plainest input that does what a given one does.
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/figures.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/progress_lines.h"
#include "cli/command.h"
#include "cli/command_setup.h"
#include "cli/stop.h"
#include "minimise/minimise.h"
#include "triage/minimise_crash.h"

enum {
    TIMEOUT_MS = 1000, // as in afl-tmin; every step in minimising a hang takes this long
};

struct job {
    const struct options *options;
    struct command_setup setup;
    struct shrink shrink;
    struct progress_lines pace;
    int output;
    bool made_output;
};

static bool check(const struct options *options, struct error *error)
{
    return options->output || fail(error, "tmin needs a file to write: name it with -o");
}

// An empty file, as from mktemp, may be filled, and a pipe or a device written to.
static bool claim_output(struct job *job, struct error *error)
{
    const char *path = job->options->output;
    struct stat output;
    job->made_output = stat(path, &output) != 0;
    if (file_is_same(path, job->options->input))
        return fail(error, "-o names the input, which tmin never changes; choose another file");
    if (!job->made_output && S_ISREG(output.st_mode) && output.st_size)
        return fail(error, "%s exists; remove it, or give -o another name", path);
    job->output =
        open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | (job->made_output ? O_CREAT | O_EXCL : 0),
             S_IRUSR | S_IWUSR);
    return job->output >= 0 ||
           fail(error, "cannot write %s: %s; give -o another name", path, strerror(errno));
}

static bool proceed(void *watcher, const struct shrink *shrink)
{
    struct job *job = watcher;
    if (progress_lines_due(&job->pace))
        log_note(&job->setup.log, "[%s] %s bytes are left after %s tries",
                 figure_duration(pace_elapsed_ms(&job->pace)).text, figure_count(shrink->size).text,
                 figure_count(shrink->tries).text);
    return !*stop_flag();
}

static bool keep_path(struct job *job, const struct run *run, struct error *error)
{
    struct command_setup *setup = &job->setup;
    struct input input = command_setup_input(setup);
    struct run traced;
    log_note(&setup->log, "the target exits with status %d; keeping that and its edges", run->code);
    if (!target_choose_reset(&setup->target, &input, 1, error) ||
        !target_run(&setup->target, &input, 1, &traced, error))
        return false;
    if (traced.outcome != OUTCOME_LOST && !traced.read_input) {
        command_setup_note_unread(setup, &traced);
        return fail(error, "there is nothing to minimise against");
    }
    return minimise_path(&job->shrink, setup->target.executor, setup->target.request,
                         job->options->edges_only, error);
}

static bool keep_behaviour(struct job *job, struct replayer *replayer, struct error *error)
{
    struct command_setup *setup = &job->setup;
    struct examination first;
    if (job->options->keep_hang)
        replayer->checker = NULL;
    if (!replayer_run(replayer, command_setup_input(setup), &first, error))
        return false;
    if (first.run.outcome == OUTCOME_LOST)
        return !first.run.why_lost || fail(error, "%s", first.run.why_lost);
    if (job->options->keep_hang && first.run.outcome != OUTCOME_HANG)
        return fail(error, "the target ends within %u ms on this input; drop -H, or lower -t",
                    setup->target.request.timeout_ms);

    if (first.shows_bug && !job->options->keep_hang) {
        log_note(&setup->log, "the input shows a bug (%s); keeping its cause",
                 bug_kind_name(first.diagnosis.kind));
        return minimise_crash(&job->shrink, replayer, &first.diagnosis, error);
    }
    if (first.run.outcome == OUTCOME_EXIT)
        return keep_path(job, &first.run, error);
    log_note(&setup->log, "the target runs for over %u ms (-t); keeping that",
             setup->target.request.timeout_ms);
    return minimise_hang(&job->shrink, setup->target.native, setup->target.request, error);
}

static bool minimise(struct job *job, struct error *error)
{
    struct command_setup *setup = &job->setup;
    struct input input = command_setup_input(setup);
    job->shrink = (struct shrink){duplicate(input.data, input.size), input.size, .proceed = proceed,
                                  .watcher = job};
    if (!command_setup_start_on_file(setup, TIMEOUT_MS, error))
        return false;
    struct replayer replayer;
    replayer_open(&replayer, &setup->target, &setup->log);
    bool ok = keep_behaviour(job, &replayer, error);
    replayer_close(&replayer);
    return ok;
}

static bool write_result(struct job *job, struct error *error)
{
    const struct shrink *shrink = &job->shrink;
    if (!file_publish(job->options->output, shrink->data, shrink->size, error))
        return false;
    log_note(&job->setup.log, "%s%s bytes became %s after %s tries: see %s",
             *stop_flag() ? "stopped early; " : "",
             figure_count(command_setup_input(&job->setup).size).text,
             figure_count(shrink->size).text, figure_count(shrink->tries).text,
             job->options->output);
    return true;
}

static bool tmin(const struct options *options, int *ending, struct error *error)
{
    struct job job = {.options = options, .output = -1};
    command_setup_open(&job.setup, options);
    job.setup.config.load_once = true;
    bool ok = command_setup_load_file(&job.setup, options->input, error) &&
              claim_output(&job, error) && minimise(&job, error) && write_result(&job, error);
    if (job.output >= 0)
        close(job.output);
    if (!ok && job.output >= 0 && job.made_output)
        unlink(options->output);
    *ending = W_EXITCODE(0, *stop_flag());
    free(job.shrink.data);
    command_setup_close(&job.setup);
    return ok;
}

const struct command tmin_command = {
    .name = "tmin",
    .synopsis = "-i FILE -o FILE [options]",
    .summary = "minimise one input",
    .description =
        "Makes the input as short and plain as it can be while it still shows the same bug,\n"
        "or hangs, or else takes the same edges. Ctrl-C keeps the best so far.\n",
    .examples = "  truzz-pt tmin -i crash.o -o small.o -- readelf -a @@\n"
                "  truzz-pt tmin -i slow.jpg -o small.jpg -H -t 200 -- djpeg\n",
    .groups = OPTIONS_INPUT | OPTIONS_TMIN | OPTIONS_TARGET | OPTIONS_TRACING | OPTIONS_DECODING,
    .needs_input = true,
    .check = check,
    .run = tmin,
};
