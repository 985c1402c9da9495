#include "campaign/strategy.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/environment.h"
#include "base/memory.h"
#include "fuzz/feedbacks/changes.h"
#include "grammar/load.h"

static bool load_grammar(struct strategy *strategy, const struct campaign_config *config,
                         struct error *error)
{
    strategy->options.guesses_grammar = !config->grammar && !config->custom_mutators_only;
    if (!config->grammar || strcmp(config->grammar, "none") == 0)
        return true;
    if (config->custom_mutators_only)
        return fail(error, "AFL_CUSTOM_MUTATOR_ONLY turns --grammar off; leave one of them out");
    strategy->options.grammar = &strategy->grammar;
    return grammar_load(&strategy->grammar, config->grammar, error);
}

bool strategy_open(struct strategy *strategy, const struct campaign_config *config,
                   const struct log *log, struct error *error)
{
    *strategy = (struct strategy){.options = config->fuzzer};
    for (const char *const *path = config->dictionaries; path && *path; path++)
        if (!dictionary_load(&strategy->dictionary, *path, log, error))
            return false;
    return load_grammar(strategy, config, error);
}

void strategy_close(struct strategy *strategy)
{
    custom_mutators_close(&strategy->custom);
    grammar_close(&strategy->grammar);
    dictionary_close(&strategy->dictionary);
    places_close(strategy->options.error_sites);
    places_close(strategy->options.changes);
    free(strategy->queue_folder);
}

static uint32_t file_id(const void *store, uint32_t entry)
{
    return store_file_id(store, entry);
}

static bool start_custom_mutators(struct strategy *strategy, const struct campaign_config *config,
                                  const struct target *target, const struct store *store,
                                  struct error *error)
{
    strategy->queue_folder = format_string("%s/queue", store->instance.path);
    struct custom_config custom = {
        .libraries = config->mutator_libraries,
        .are_alone = config->custom_mutators_only,
        .queue = {strategy->queue_folder, file_id, store},
        .random_seed = strategy->options.random_seed,
        .timeout_ms = CUSTOM_TIMEOUT_MS,
        .log = target->setup.log,
        .stop = strategy->options.stop,
        .target = &target->setup,
    };
    if (!custom_mutators_open(&strategy->custom, custom, error))
        return false;
    strategy->options.custom_mutators = strategy->custom.count ? &strategy->custom : NULL;
    return true;
}

// `places` is NULL if they could not be loaded.
static bool adapt_places(struct places *places, const struct target *target)
{
    if (places)
        places->edges_lack_addresses = !target->back_end->has_addresses;
    return places;
}

static bool load_places(struct fuzzer_options *options, const struct target *target,
                        struct error *error)
{
    const struct log *log = target->setup.log;
    if (options->error_sites_path) {
        options->error_sites =
            places_load(options->error_sites_path, &target->modules, &target->edges, log, error);
        if (!adapt_places(options->error_sites, target))
            return false;
    }
    if (!options->changes_path)
        return true;
    options->changes =
        changes_load(options->changes_path, &target->modules, &target->edges, log, error);
    return adapt_places(options->changes, target);
}

static void add_compiled_tokens(struct dictionary *dictionary, const struct target *target)
{
    const struct executor *executor = target->executor;
    size_t before = dictionary->count;
    const uint8_t *bytes;
    for (uint32_t offset = 0, size; (size = executor->next_token(executor, &offset, &bytes));) {
        struct token token = {.size = MIN(size, TOKEN_MAX_SIZE)};
        memcpy(token.bytes, bytes, token.size);
        dictionary_add(dictionary, &token);
    }
    if (dictionary->count > before)
        log_note(target->setup.log, "dictionary tokens that afl-cc built into the target: %zu",
                 dictionary->count - before);
}

bool strategy_complete(struct strategy *strategy, const struct campaign_config *config,
                       const struct target *target, const struct store *store, struct error *error)
{
    if (!start_custom_mutators(strategy, config, target, store, error) ||
        !load_places(&strategy->options, target, error))
        return false;
    if (target->executor->next_token && !environment_flag("AFL_NO_AUTODICT"))
        add_compiled_tokens(&strategy->dictionary, target);
    if (strategy->dictionary.count)
        strategy->options.dictionary = &strategy->dictionary;
    return true;
}
