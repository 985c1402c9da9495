// The grammar and the custom mutators of a campaign.
#pragma once

#include "campaign/campaign.h"
#include "custom/custom_mutator.h"
#include "grammar/grammar.h"
#include "store/store.h"

// Zeroed, it is empty.
struct campaign_mutators {
    struct grammar grammar;
    struct custom_mutators custom;
    char *queue_folder;
};

// Loads them once the target has started, and puts them in `strategy`. It must be closed even after
// a failure.
bool campaign_mutators_open(struct campaign_mutators *mutators,
                            const struct campaign_config *config, const struct store *store,
                            const struct executor_setup *target, struct fuzzer_options *strategy,
                            struct error *error);
void campaign_mutators_close(struct campaign_mutators *mutators);
