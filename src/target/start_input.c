#include "target/start_input.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/stop.h"
#include "seeds/samples.h"

enum {
    MAX_TRIED = 100 // inputs; each costs a start of the target
};

static bool needs_start(const struct target_config *config)
{
    struct signature *signature = allocate(1, sizeof *signature);
    struct error ignored; // target_open will say
    bool needs = config->function && signature_parse(signature, config->function, &ignored) &&
                 signature->keeps_arguments;
    signature_close(signature);
    free(signature);
    return needs;
}

static char *stored_beside(const struct seed_list *inputs)
{
    const struct seed_file *first = inputs->count ? inputs->items : NULL;
    if (!first || strncmp(first->name, "id:", strlen("id:")) != 0)
        return NULL;
    char *path =
        format_string("%.*s../" START_INPUT_FILE, (int)(first->name - first->path), first->path);
    if (access(path, F_OK) == 0)
        return path;
    free(path);
    return NULL;
}

static bool try_each(struct workload *workload, struct seed_list *candidates, struct error *error)
{
    for (size_t i = 0; i < candidates->count && i < MAX_TRIED && !*stop_flag(); i++) {
        const uint8_t *data = seeds_read(candidates, i, error);
        if (!data)
            return false;
        seeds_close(&workload->start);
        seeds_add(&workload->start, candidates->items[i].path,
                  duplicate(data, candidates->items[i].size), candidates->items[i].size);
        workload->config.start =
            (struct input){workload->start.items->data, workload->start.items->size};
        if (target_open(&workload->target, &workload->config, &workload->log, error))
            return true;
        if (!workload->target.misses_function)
            return false;
    }
    return false;
}

bool start_input_open_target(struct workload *workload, struct error *error)
{
    if (!needs_start(&workload->config))
        return target_open(&workload->target, &workload->config, &workload->log, error);

    struct seed_list own = {0};
    char *stored = stored_beside(&workload->inputs);
    const char *path = workload->config.start_input ? workload->config.start_input : stored;
    struct seed_limits limits = {INPUT_MAX_SIZE, .allow_empty = true};
    if (!path && !workload->inputs.count)
        samples_add(&own);
    error_set(error, "stopped before the target had started");
    bool ok = (!path || seeds_load_file(&own, path, limits, error)) &&
              try_each(workload, own.count ? &own : &workload->inputs, error);
    seeds_close(&own);
    free(stored);
    return ok;
}
