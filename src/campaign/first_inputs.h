// What a run of a campaign starts from: the user's seeds, the built-in samples or its earlier
// queue. They decide the target's extension and its start input, so the target is started here.
#pragma once

#include "campaign/campaign.h"
#include "store/store.h"
#include "target/workload.h"

enum input_source {
    SOURCE_SEEDS,
    SOURCE_SAMPLES,
    SOURCE_QUEUE, // a few of its files, only to try the target on
};

struct first_inputs {
    struct workload *workload; // holds them
    const struct store *store;
    enum input_source source;
    char *extension, *start_input; // the workload's configuration points to these
};

// Loads them into the open workload, and starts its target. They must be closed even after a
// failure, and not before the workload.
bool first_inputs_open(struct first_inputs *inputs, const struct campaign_config *config,
                       struct workload *workload, const struct store *store, struct error *error);
void first_inputs_close(struct first_inputs *inputs);

// Gives the seeds or the samples to the fuzzer, and then lets them go.
bool first_inputs_dry_run(struct first_inputs *inputs, struct fuzzer *fuzzer, struct error *error);
