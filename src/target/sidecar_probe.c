#include "target/sidecar_probe.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/path.h"
#include "sandbox/scratch.h"

enum {
    PROBE_TIMEOUT_MS = PATIENT_TIMEOUT_MS / 2, // a run is not given more to fill memory
    MAX_PROBES = 8,                            // of one file: each sidecar may name the next
};

// The first component of a path within the scratch directory, and its length; or 0.
static int name_within(const char *directory, const char **path)
{
    size_t length = strlen(directory);
    if (strncmp(*path, directory, length) == 0 && (*path)[length] == '/')
        *path += length + strspn(*path + length, "/");
    while (strncmp(*path, "./", 2) == 0)
        *path += 1 + strspn(*path + 1, "/");
    length = strcspn(*path, "/");
    return strncmp(*path, "..", MAX(length, 1)) == 0 ? 0 : (int)length;
}

// Adds what lies beside `file` as `missing` would beside our input.
static bool add_counterpart(struct input_context *context, const char *directory,
                            const char *missing, const char *file)
{
    int length = name_within(directory, &missing), stem = (int)strlen(INPUT_STEM);
    if (!length)
        return false;
    bool has_stem = strncmp(missing, INPUT_STEM, (size_t)stem) == 0;
    int shared = has_stem ? path_stem_length(file) : (int)(basename(file) - file);
    missing += has_stem ? stem : 0;
    length -= has_stem ? stem : 0;

    char *name = format_string("%s%.*s", has_stem ? STEM_MARK : "", length, missing);
    char *path = format_string("%.*s%.*s", shared, file, length, missing);
    bool added = input_context_add(context, name, path);
    free(path);
    free(name);
    return added;
}

static bool add_counterparts(struct input_context *context, const struct target *target,
                             const struct executor *executor, const char *file)
{
    size_t size = executor->missing_size;
    char *paths = allocate(size + 1, 1);
    if (size)
        memcpy(paths, executor->missing, size);
    bool added = false;
    for (const char *path = paths; path < paths + size; path += strlen(path) + 1)
        added |= add_counterpart(context, target->scratch.directory, path, file);
    free(paths);
    return added;
}

// Whatever is wrong with the target will show in the run that counts.
static struct run try_input(struct executor *executor, struct request request, struct input input)
{
    struct run run;
    struct error ignored;
    request.timeout_ms =
        request.timeout_ms ? MIN(request.timeout_ms, PROBE_TIMEOUT_MS) : PROBE_TIMEOUT_MS;
    request.raw_exits = true;
    if (!executor_run(executor, request, &input, 1, &run, &ignored))
        run = (struct run){.outcome = OUTCOME_LOST};
    return run;
}

bool sidecar_probe(struct target *target, const char *path, struct input input,
                   struct input_context *context, struct error *error)
{
    struct executor *executor = target->executor->missing ? target->executor : target->cmplog;
    struct run first = try_input(executor, target->request, input), last = first;
    for (int probes = 1; probes < MAX_PROBES && last.outcome != OUTCOME_LOST &&
                         add_counterparts(context, target, executor, path);
         probes++) {
        if (!scratch_set_context(&target->scratch, context, error))
            return false;
        last = try_input(executor, target->request, input);
    }

    // A decompressor looks for its output only to refuse if that is there.
    if (first.outcome == OUTCOME_EXIT && first.code == 0 && last.outcome == OUTCOME_EXIT &&
        last.code != 0) {
        char *extension = context->extension;
        context->extension = NULL;
        input_context_close(context);
        *context = (struct input_context){.extension = extension};
    }
    return true;
}
