#include "minimise/cmin.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/archive.h"
#include "archive/findings.h"
#include "base/figures.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/progress_lines.h"
#include "base/stop.h"
#include "minimise/cover.h"
#include "store/names.h"

struct job {
    const struct cmin_options *options;
    struct workload *workload;
    struct cover cover;
    size_t done, unfit;      // inputs that have run, and those of them that ended in the wrong way
    struct run best;         // a run that read its input, or else the last that ended
    size_t kept, kept_bytes; // files in the folder
    struct path_list made;   // their names
    struct omissions omissions;
    uint32_t *contexts, *kept_contexts; // of the inputs, and of the files in the folder
    int folder;
    bool made_folder;
};

// `path` need not exist, but its parent must.
static bool lies_within(const char *path, const char *folder)
{
    char *copy = format_string("%s", path), *inner = realpath(path, NULL);
    char *outer = realpath(folder, NULL);
    if (!inner)
        inner = realpath(dirname(copy), NULL);
    size_t length = outer ? strlen(outer) : 0;
    bool within = inner && outer && strncmp(inner, outer, length) == 0 &&
                  (inner[length] == '/' || !inner[length]);
    free(outer);
    free(inner);
    free(copy);
    return within;
}

static bool is_empty(const char *path)
{
    DIR *folder = opendir(path);
    size_t entries = 0;
    while (folder && readdir(folder))
        entries++;
    if (folder)
        closedir(folder);
    return entries <= 2;
}

static bool claim_output(struct job *job, struct error *error)
{
    const char *path = job->options->output;
    if (lies_within(path, job->options->input))
        return fail(error, "%s lies within the input, which cmin never changes; choose another -o",
                    path);
    job->made_folder = mkdir(path, S_IRWXU) == 0;
    if (job->made_folder || errno == EEXIST)
        job->folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (job->folder < 0 || access(path, W_OK) != 0)
        return fail(error, "cannot write to %s: %s; give -o another folder", path, strerror(errno));
    return is_empty(path) || fail(error, "%s is not empty; remove it, or give -o a new name", path);
}

static bool qualifies(const struct cmin_options *options, enum outcome outcome)
{
    return options->any_outcome ||
           outcome == (options->only_crashes ? OUTCOME_CRASH : OUTCOME_EXIT);
}

// Takes over the name.
static void note_made(struct job *job, char *name)
{
    RESERVE(job->made.items, job->made.capacity, job->made.count + 1);
    job->made.items[job->made.count++] = name;
}

static bool cannot_copy(const struct job *job, const char *path, struct error *error)
{
    return fail(error, "cannot copy %s to %s: %s; check the space there", path,
                job->options->output, strerror(errno));
}

static bool keep_file(struct job *job, size_t index, struct error *error)
{
    const struct seed_file *file = &job->workload->inputs.items[index];
    struct input input;
    if (!workload_read(job->workload, index, &input, error))
        return false;

    int fd = -1;
    errno = EEXIST;
    for (unsigned twin = 0; fd < 0 && errno == EEXIST; twin++) { // from another folder of the tree
        char *name = twin ? format_string("%u-%.240s", twin + 1, file->name)
                          : format_string("%s", file->name);
        fd = openat(job->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
        if (fd >= 0)
            note_made(job, name);
        else
            free(name);
    }
    bool ok = fd >= 0 && file_write_all(fd, input.data, input.size);
    ok = (fd < 0 || close(fd) == 0) && ok;
    job->kept_contexts[job->kept++] = job->contexts[index];
    job->kept_bytes += file->size;
    return ok || cannot_copy(job, file->path, error);
}

// After all files, since one may be another's sidecar.
static bool keep_sidecars(struct job *job, size_t kept, struct error *error)
{
    const struct input_context *context =
        &job->workload->target.contexts.items[job->kept_contexts[kept]];
    const char *file = job->made.items[kept];
    char *stem = format_string("%.*s", path_stem_length(file), file);
    bool ok = true;
    for (size_t i = 0; ok && i < context->sidecar_count && !job->workload->config.sidecars; i++) {
        char *name = sidecar_name(&context->sidecars[i], stem);
        if (sidecar_copy(&context->sidecars[i], job->folder, name)) {
            note_made(job, name);
            continue;
        }
        ok = errno == EEXIST || cannot_copy(job, context->sidecars[i].path, error);
        free(name);
    }
    free(stem);
    return ok;
}

static bool take_run(struct job *job, size_t index, const struct run *run, struct error *error)
{
    const struct seed_file *file = &job->workload->inputs.items[index];
    if (run->outcome == OUTCOME_LOST && !run->why_lost)
        return true;
    job->done++;
    job->contexts[index] = job->workload->target.contexts.selected;
    if (run->outcome == OUTCOME_LOST) {
        log_note(&job->workload->log, "%s is kept, since its edges are unknown: %s", file->path,
                 run->why_lost);
        return keep_file(job, index, error);
    }
    if (!job->best.read_input)
        job->best = *run;
    if (qualifies(job->options, run->outcome)) {
        cover_add(&job->cover, index, file->size, run->edges);
        return true;
    }
    job->unfit++;
    if (!job->options->only_crashes)
        workload_note_outcome(job->workload, file->path, run);
    return true;
}

// A campaign's crashes include those that need a schedule, and those that only the heap checker
// sees. So must their choice.
static bool find_hidden_crashes(struct workload *workload, size_t first, const struct input *inputs,
                                size_t count, struct run *runs, struct error *error)
{
    const struct target *target = &workload->target;
    struct request request = target->request;
    request.timeout_ms = MAX(request.timeout_ms, WORKLOAD_TIMEOUT_MS);
    for (size_t i = 0; i < count; i++) {
        struct run again;
        if (runs[i].outcome != OUTCOME_EXIT)
            continue;
        request.schedule = name_schedule(workload->inputs.items[first + i].path);
        if (!executor_run(request.schedule ? target->scheduled : target->checker, request,
                          &inputs[i], 1, &again, error))
            return false;
        if (request.schedule ? again.outcome == OUTCOME_CRASH : again.heap_fault != NULL)
            runs[i].outcome = OUTCOME_CRASH;
    }
    return true;
}

static bool run_inputs(struct job *job, struct error *error)
{
    struct workload *workload = job->workload;
    struct progress_lines pace = {0};
    seeds_group(&workload->inputs);
    job->contexts = allocate(workload->inputs.count, sizeof *job->contexts);
    job->kept_contexts = allocate(workload->inputs.count, sizeof *job->kept_contexts);
    for (size_t first = 0, count; first < workload->inputs.count && !*stop_flag(); first += count) {
        struct input inputs[BATCH_MAX_INPUTS];
        struct run runs[BATCH_MAX_INPUTS];
        if (!workload_read_batch(workload, first, inputs, &count, error))
            return false;
        if (progress_lines_due(&pace))
            log_note(&workload->log, "ran %s of %s files", figure_count(first).text,
                     figure_count(workload->inputs.count).text);
        if ((first == 0 && !job->options->only_crashes &&
             !target_choose_reset(&workload->target, inputs, count, error)) ||
            !target_run(&workload->target, inputs, count, runs, error) ||
            (job->options->only_crashes &&
             !find_hidden_crashes(workload, first, inputs, count, runs, error)))
            return false;
        for (size_t i = 0; i < count; i++)
            if (!take_run(job, first + i, &runs[i], error))
                return false;
    }
    return true;
}

static bool explain_nothing(const struct job *job, struct error *error)
{
    if (job->cover.count) {
        workload_note_unread(job->workload, &job->best);
        return fail(error,
                    "no file has an edge of its own making, so there is nothing to choose by");
    }
    return fail(error, job->options->only_crashes
                           ? "no file crashes the target; drop -C"
                           : "the target ends normally on no file; -C takes crashes, and -A all");
}

static bool write_choice(struct job *job, struct error *error)
{
    const struct workload *workload = job->workload;
    size_t features = cover_choose(&job->cover);
    if ((!features || !job->best.read_input) && !job->kept && !*stop_flag())
        return explain_nothing(job, error);
    for (size_t i = 0; i < job->cover.count; i++) {
        const struct cover_item *item = &job->cover.items[i];
        if (item->chosen && !keep_file(job, item->tag, error))
            return false;
    }
    for (size_t i = 0; i < job->kept; i++)
        if (!keep_sidecars(job, i, error))
            return false;
    if (job->done < workload->inputs.count)
        log_note(&workload->log, "stopped early: %s files have not run, and are not represented",
                 figure_count(workload->inputs.count - job->done).text);
    if (job->unfit)
        log_note(&workload->log, "files left out because they %s: %s; -A takes them too",
                 job->options->only_crashes ? "do not crash" : "crash or hang",
                 figure_count(job->unfit).text);
    log_note(&workload->log, "kept %s of %s files (%s bytes), with all %s %s: see %s",
             figure_count(job->kept).text, figure_count(job->done).text,
             figure_count(job->kept_bytes).text, figure_count(features).text,
             job->cover.edges_only ? "edges" : "pairs of edge and hit class", job->options->output);
    return true;
}

// Part of a corpus would pass for all of it, so a failure leaves none.
static void release_output(struct job *job, bool keep)
{
    for (size_t i = 0; i < job->made.count; i++) {
        if (!keep)
            unlinkat(job->folder, job->made.items[i], 0);
        free(job->made.items[i]);
    }
    free(job->made.items);
    if (job->folder >= 0)
        close(job->folder);
    if (!keep && job->made_folder)
        rmdir(job->options->output);
}

bool cmin_run(struct workload *workload, const struct cmin_options *options, struct error *error)
{
    struct job job = {options, workload, .cover.edges_only = options->edges_only, .folder = -1};
    struct seed_limits limits = {.max_size = config_input_limit(&workload->config),
                                 .on_demand = true};
    workload->config.favours_speed = true;
    bool ok = findings_load(&workload->inputs, options->input,
                            options->only_crashes ? PART_CRASHES : PART_QUEUE, limits,
                            &job.omissions, &workload->log, error) &&
              claim_output(&job, error) && workload_start(workload, WORKLOAD_TIMEOUT_MS, error) &&
              run_inputs(&job, error) && write_choice(&job, error);
    release_output(&job, ok);
    ok = ok && omissions_check(&job.omissions, &workload->log, error) &&
         workload_check_skipped(workload, error);
    free(job.contexts);
    free(job.kept_contexts);
    omissions_close(&job.omissions);
    cover_close(&job.cover);
    return ok;
}
