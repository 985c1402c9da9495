#include "minimise/tmin.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/figures.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/progress_lines.h"
#include "base/stop.h"
#include "exec/session_player.h"
#include "fields/standalone.h"
#include "minimise/minimise.h"
#include "seeds/sessions.h"
#include "store/names.h"
#include "triage/minimise_crash.h"

enum {
    TIMEOUT_MS = 1000,       // as in afl-tmin; every step in minimising a hang takes this long
    FIELDS_MICROS = 5000000, // for inferring the input's fields
};

struct job {
    const struct tmin_options *options;
    struct workload *workload;
    struct shrink shrink;
    struct field_map fields;
    struct progress_lines pace;
    int output;
    bool made_output;
};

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
        log_note(&job->workload->log, "[%s] %s bytes are left after %s tries",
                 figure_duration(progress_lines_elapsed_ms(&job->pace)).text,
                 figure_count(shrink->size).text, figure_count(shrink->tries).text);
    return !*stop_flag();
}

static bool find_fields(struct job *job, struct error *error)
{
    const struct target *target = &job->workload->target;
    job->shrink.fields = &job->fields;
    return job->shrink.is_session ||
           fields_of_input(&job->fields, workload_input(job->workload), target->executor,
                           target->cmplog, target->request, FIELDS_MICROS, error);
}

static bool keep_path(struct job *job, const struct run *run, struct error *error)
{
    struct workload *workload = job->workload;
    struct input input = workload_input(workload);
    struct run traced;
    log_note(&workload->log, "the target exits with status %d; keeping that and its edges",
             run->code);
    if (!target_choose_reset(&workload->target, &input, 1, error) ||
        !target_run(&workload->target, &input, 1, &traced, error))
        return false;
    if (traced.outcome != OUTCOME_LOST && !traced.read_input) {
        workload_note_unread(workload, &traced);
        return fail(error, "there is nothing to minimise against");
    }
    return find_fields(job, error) &&
           minimise_path(&job->shrink, workload->target.executor, workload->target.request,
                         job->options->edges_only, error);
}

static bool keep_deadlock(struct job *job, const struct run *run, struct error *error)
{
    struct target *target = &job->workload->target;
    if (!run->is_deadlock)
        return fail(error,
                    "the target neither crashes nor deadlocks under schedule %u; check that the "
                    "command is the campaign's",
                    target->request.schedule);
    log_note(&job->workload->log, "the target hangs in a deadlock; keeping that");
    return minimise_hang(&job->shrink, target->scheduled, target->request, error);
}

static bool keep_behaviour(struct job *job, struct replayer *replayer, struct error *error)
{
    struct workload *workload = job->workload;
    struct examination first;
    if (job->options->keep_hang)
        replayer->checker = NULL;
    if (!replayer_run(replayer, workload_input(workload), &first, error))
        return false;
    if (first.run.outcome == OUTCOME_LOST)
        return !first.run.why_lost || fail(error, "%s", first.run.why_lost);
    if (!first.shows_bug && replayer->request.schedule)
        return keep_deadlock(job, &first.run, error);
    if (job->options->keep_hang && first.run.outcome != OUTCOME_HANG)
        return fail(error, "the target ends within %u ms on this input; drop -H, or lower -t",
                    workload->target.request.timeout_ms);

    if (first.shows_bug && !job->options->keep_hang) {
        log_note(&workload->log, "the input shows a bug (%s); keeping its cause",
                 bug_kind_name(first.diagnosis.kind));
        return find_fields(job, error) &&
               minimise_crash(&job->shrink, replayer, &first.diagnosis, error);
    }
    if (first.run.outcome == OUTCOME_EXIT)
        return keep_path(job, &first.run, error);
    log_note(&workload->log, "the target runs for over %u ms (-t); keeping that",
             workload->target.request.timeout_ms);
    return minimise_hang(&job->shrink, workload->target.native, workload->target.request, error);
}

static bool minimise(struct job *job, struct error *error)
{
    struct workload *workload = job->workload;
    if (!workload_start_on_file(workload, TIMEOUT_MS, error))
        return false;
    struct input input = workload_input(workload);
    job->shrink = (struct shrink){duplicate(input.data, input.size), input.size, .proceed = proceed,
                                  .watcher = job};
    job->shrink.is_session = takes_sessions(&workload->target.setup);
    struct replayer replayer;
    replayer_open(&replayer, &workload->target, &workload->log);
    bool ok = keep_behaviour(job, &replayer, error);
    replayer_close(&replayer);
    return ok;
}

static bool write_result(struct job *job, struct error *error)
{
    const struct shrink *shrink = &job->shrink;
    const char *path = job->options->output;
    if (shrink->is_session
            ? !session_save(path, (struct input){shrink->data, shrink->size}, file_publish, error)
            : !file_publish(path, shrink->data, shrink->size, error))
        return false;
    log_note(&job->workload->log, "%s%s bytes became %s after %s tries: see %s",
             *stop_flag() ? "stopped early; " : "",
             figure_count(workload_input(job->workload).size).text, figure_count(shrink->size).text,
             figure_count(shrink->tries).text, job->options->output);
    if (job->workload->config.schedule)
        log_note(&job->workload->log, "it needs --schedule %u", job->workload->config.schedule);
    return true;
}

bool tmin_run(struct workload *workload, const struct tmin_options *options, struct error *error)
{
    struct job job = {options, workload, .output = -1};
    workload->config.favours_speed = true;
    if (!workload->config.schedule)
        workload->config.schedule = name_schedule(options->input);
    bool ok = workload_load_file(workload, options->input, error) && claim_output(&job, error) &&
              minimise(&job, error) && write_result(&job, error);
    if (job.output >= 0)
        close(job.output);
    if (!ok && job.output >= 0 && job.made_output)
        unlink(options->output);
    free(job.shrink.data);
    field_map_close(&job.fields);
    return ok;
}
