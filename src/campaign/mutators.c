#include "campaign/mutators.h"

#include <stdlib.h>

#include "base/memory.h"
#include "grammar/load.h"

static uint32_t file_id(const void *store, uint32_t entry)
{
    return store_file_id(store, entry);
}

bool campaign_mutators_open(struct campaign_mutators *mutators,
                            const struct campaign_config *config, const struct store *store,
                            const struct executor_setup *target, struct fuzzer_options *strategy,
                            struct error *error)
{
    if (config->grammar && config->custom_mutators_only)
        return fail(error, "AFL_CUSTOM_MUTATOR_ONLY turns --grammar off; leave one of them out");
    if (config->grammar && !grammar_load(&mutators->grammar, config->grammar, error))
        return false;
    mutators->queue_folder = format_string("%s/queue", store->instance.path);
    struct custom_config custom = {
        .libraries = config->mutator_libraries,
        .are_alone = config->custom_mutators_only,
        .queue = {mutators->queue_folder, file_id, store},
        .random_seed = strategy->random_seed,
        .timeout_ms = CUSTOM_TIMEOUT_MS,
        .log = target->log,
        .stop = strategy->stop,
        .target = target,
    };
    if (!custom_mutators_open(&mutators->custom, custom, error))
        return false;
    strategy->grammar = config->grammar ? &mutators->grammar : NULL;
    strategy->custom_mutators = mutators->custom.count ? &mutators->custom : NULL;
    return true;
}

void campaign_mutators_close(struct campaign_mutators *mutators)
{
    custom_mutators_close(&mutators->custom);
    grammar_close(&mutators->grammar);
    free(mutators->queue_folder);
}
