#include "campaign/first_inputs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/path.h"
#include "exec/session_player.h"
#include "seeds/samples.h"
#include "seeds/session_samples.h"
#include "store/names.h"
#include "store/place.h"
#include "target/start_input.h"

enum {
    SEED_TIMEOUT_MS = 1000 // for a seed, before there is a calibrated time-out; as in AFL++
};

static const struct listing *earlier_queue(const struct first_inputs *inputs)
{
    return &inputs->store->earlier.saved[FINDING_QUEUE];
}

// A campaign that has a queue can do without the seeds, which may be long gone.
static bool load_seeds(const struct first_inputs *inputs, const char *path, struct error *error)
{
    struct workload *workload = inputs->workload;
    struct error why;
    // The campaign may lie among its seeds, as under `-i .`.
    struct seed_limits limits = {INPUT_MAX_SIZE, .on_demand = true,
                                 .except = inputs->store->instance.path};
    if (seeds_load(&workload->inputs, path, limits, &workload->log, &why))
        return true;
    if (earlier_queue(inputs)->count == 0)
        return fail(error,
                    "%s; give -i files of 1 byte to 64 MiB, or leave it out to start from "
                    "built-in samples",
                    why.message);
    log_note(&workload->log, "%s; going on with the campaign's queue alone", why.message);
    return true;
}

static enum input_source choose_source(const struct first_inputs *inputs, bool are_named)
{
    if (inputs->workload->inputs.count > 0)
        return SOURCE_SEEDS;
    // A start that was cut short has recorded nothing, and may not have tried every sample.
    bool has_begun = earlier_queue(inputs)->count > 0 && inputs->store->earlier.recorded.start_time;
    return are_named || has_begun ? SOURCE_QUEUE : SOURCE_SAMPLES;
}

// NULL if the queue does not tell.
static const char *extension_of_queue(const struct first_inputs *inputs, bool trusts_seeds)
{
    // AFL++ names its finds without the extension, so there the seeds know better.
    bool was_ours = faccessat(inputs->store->instance.fd, TARGET_FILE, F_OK, 0) == 0;
    if (!was_ours && inputs->source != SOURCE_QUEUE)
        return NULL;
    const struct listing *queue = earlier_queue(inputs);
    const char *name = NULL;
    for (size_t i = 0; i < queue->count; i++)
        name = name_with_usual_extension(name, queue->files[i].name, trusts_seeds);
    return name ? path_extension(name) : NULL;
}

static void choose_extension(struct first_inputs *inputs, bool trusts_seeds)
{
    struct workload *workload = inputs->workload;
    const char *extension = workload->config.extension;
    if (!extension)
        extension = extension_of_queue(inputs, trusts_seeds);
    if (!extension)
        extension = seeds_extension(&workload->inputs);
    if (extension) // a copy, since the seeds are let go after the dry run
        workload->config.extension = inputs->extension = format_string("%s", extension);
}

// A campaign keeps its start input, since a finding may need just that one.
static bool start_target(struct first_inputs *inputs, struct error *error)
{
    struct workload *workload = inputs->workload;
    const struct instance *instance = &inputs->store->instance;
    const struct input *start = &workload->config.start;
    inputs->start_input = format_string("%s/" START_INPUT_FILE, instance->path);
    // Without a queue, what is there is left from a start that failed.
    if (!workload->config.start_input && earlier_queue(inputs)->count > 0 &&
        access(inputs->start_input, F_OK) == 0)
        workload->config.start_input = inputs->start_input;
    if (!workload_start(workload, SEED_TIMEOUT_MS, error))
        return false;
    workload->config.start_input = start->data ? inputs->start_input : NULL;
    return !start->data ||
           instance_write(instance, START_INPUT_FILE, start->data, start->size, true, error);
}

static void add_some_of_queue(const struct first_inputs *inputs)
{
    const struct listing *queue = earlier_queue(inputs);
    struct seed_list *list = &inputs->workload->inputs;
    size_t count = MIN(queue->count, BATCH_MAX_INPUTS);
    for (size_t i = 0; i < count && batch_has_room(i, list->bytes); i++) {
        char *name = format_string("queue/%s", queue->files[i * queue->count / count].name);
        uint8_t *data;
        size_t size;
        struct error ignored; // resuming names the files that cannot be read
        if (instance_read(&inputs->store->instance, name, INPUT_MAX_SIZE, &data, &size, &ignored))
            seeds_add(list, name, data, size);
        free(name);
    }
}

bool first_inputs_open(struct first_inputs *inputs, const struct campaign_config *config,
                       struct workload *workload, const struct store *store, struct error *error)
{
    *inputs = (struct first_inputs){workload, .store = store};
    if (config->seeds && !load_seeds(inputs, config->seeds, error))
        return false;
    bool are_named = config->seeds || config->must_resume;
    inputs->source = choose_source(inputs, are_named);
    choose_extension(inputs, are_named);
    if (!start_target(inputs, error))
        return false;

    const struct target *target = &workload->target;
    if (contexts_can_vary(target) && !config->target.extension_is_fixed)
        seeds_group(&workload->inputs);
    // Only now, for their extensions say nothing about the target.
    if (inputs->source == SOURCE_QUEUE)
        add_some_of_queue(inputs);
    else if (inputs->source == SOURCE_SAMPLES && takes_sessions(&target->setup))
        session_samples_add(&workload->inputs, &target->setup.endpoint);
    else if (inputs->source == SOURCE_SAMPLES)
        samples_add(&workload->inputs);
    return true;
}

void first_inputs_close(struct first_inputs *inputs)
{
    free(inputs->extension);
    free(inputs->start_input);
}

static bool read_seed(void *context, size_t index, struct seed *seed, struct error *error)
{
    const struct first_inputs *inputs = context;
    struct workload *workload = inputs->workload;
    *seed = (struct seed){.name = workload->inputs.items[index].path};
    return workload_read(workload, index, &seed->input, error) &&
           (inputs->source == SOURCE_SAMPLES ||
            contexts_of_file(&workload->target, seed->name, seed->input, &seed->context, error));
}

bool first_inputs_dry_run(struct first_inputs *inputs, struct fuzzer *fuzzer, struct error *error)
{
    struct seed_list *list = &inputs->workload->inputs;
    struct seed_source seeds = {inputs->source == SOURCE_QUEUE ? 0 : list->count,
                                inputs->source == SOURCE_SAMPLES, read_seed, inputs};
    bool ok = fuzzer_dry_run(fuzzer, &seeds, error);
    seeds_close(list);
    return ok;
}
