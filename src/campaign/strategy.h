// The fuzzer's options, with what has to be loaded for them: dictionaries, a grammar, custom
// mutators, and places in the target's code.
#pragma once

#include "campaign/campaign.h"
#include "custom/custom_mutator.h"
#include "grammar/grammar.h"
#include "store/store.h"
#include "target/target.h"

struct strategy {
    struct fuzzer_options options; // points to the rest
    struct dictionary dictionary;
    struct grammar grammar;
    struct custom_mutators custom;
    char *queue_folder;
};

// Loads what needs no target. The strategy must not move, and must be closed even after a failure.
bool strategy_open(struct strategy *strategy, const struct campaign_config *config,
                   const struct log *log, struct error *error);
void strategy_close(struct strategy *strategy);

// Loads the rest, once the target has started.
bool strategy_complete(struct strategy *strategy, const struct campaign_config *config,
                       const struct target *target, const struct store *store, struct error *error);
