#include "target/start_input.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/stop.h"
#include "seeds/samples.h"

enum {
    SEARCH_SECONDS = 10 // after which no further input is tried; each costs a start of the target
};

static bool needs_start(const struct target_config *config)
{
    struct error ignored; // target_open will say
    struct signature *signature =
        config->function ? signature_open(config->function, &ignored) : NULL;
    bool needs = signature && signature->keeps_arguments;
    signature_close(signature);
    return needs;
}

// Anything but a regular file could block a reader.
char *start_input_find(const char *instance)
{
    char *path = format_string("%s/" START_INPUT_FILE, instance);
    char *found = file_is_regular(path) ? realpath(path, NULL) : NULL;
    free(path);
    return found;
}

static char *stored_beside(const struct seed_list *inputs)
{
    const struct seed_file *first = inputs->count ? inputs->items : NULL;
    if (!first || !name_is_finding(first->name))
        return NULL;
    char *instance = format_string("%.*s..", (int)(first->name - first->path), first->path);
    char *path = start_input_find(instance);
    free(instance);
    return path;
}

static bool open_target(struct workload *workload, uint32_t timeout_ms, struct error *error)
{
    return target_open_with_timeout(&workload->target, &workload->config, timeout_ms,
                                    &workload->log, error);
}

static bool try_each(struct workload *workload, struct seed_list *candidates, uint32_t timeout_ms,
                     struct error *error)
{
    uint64_t deadline = clock_micros() + SEARCH_SECONDS * 1000000UL;
    for (size_t i = 0; i < candidates->count && clock_micros() < deadline && !*stop_flag(); i++) {
        const uint8_t *data = seeds_read(candidates, i, error);
        if (!data)
            return false;
        seeds_close(&workload->start);
        seeds_add(&workload->start, candidates->items[i].path,
                  duplicate(data, candidates->items[i].size), candidates->items[i].size);
        workload->config.start =
            (struct input){workload->start.items->data, workload->start.items->size};
        if (open_target(workload, timeout_ms, error))
            return true;
        if (!workload->target.misses_function)
            return false;
    }
    return false;
}

bool start_input_open_target(struct workload *workload, uint32_t timeout_ms, struct error *error)
{
    if (!needs_start(&workload->config))
        return open_target(workload, timeout_ms, error);

    struct seed_list own = {0};
    char *stored = stored_beside(&workload->inputs);
    const char *path = workload->config.start_input ? workload->config.start_input : stored;
    struct seed_limits limits = {INPUT_MAX_SIZE, .allow_empty = true};
    if (!path && !workload->inputs.count)
        samples_add(&own);
    error_set(error, "stopped before the target had started");
    bool ok = (!path || seeds_load_file(&own, path, limits, error)) &&
              try_each(workload, own.count ? &own : &workload->inputs, timeout_ms, error);
    seeds_close(&own);
    free(stored);
    return ok;
}
