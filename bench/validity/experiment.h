// A fixed corpus and a fixed network, with as much of a fuzzer as the hosts' parts need.
#pragma once

#include "tally.h"
#include "target/workload.h"

enum {
    TIMEOUT_MS = 250
};

struct design {
    bool is_neuzz;
    uint32_t trials, rounds, mutants;
};

struct experiment {
    struct design design;
    struct runner runner;
    struct host host;
    struct evaluator evaluator; // takes in what probes find, of which no round makes use
    struct corpus corpus;
    struct batch batch;
    struct random random;

    uint32_t entry_count;    // at the start
    bool *valid;             // for each of those entries
    struct novelty coverage; // of those entries
    struct tally tally;

    struct surrogate surrogate;
    struct byte_gradient gradients[MAX_GRADIENTS]; // of the round's entry
    uint32_t gradient_count;
    struct map met; // for taint_open
};

// The workload's inputs are the corpus. The experiment must not move, and is to be closed even
// after a failure.
bool experiment_open(struct experiment *experiment, struct design design, struct workload *workload,
                     const char *sites_path, struct error *error);
void experiment_close(struct experiment *experiment);

struct round round_on(struct experiment *experiment, uint32_t id);

// Prints a line for each rule.
bool run_trial(struct experiment *experiment, struct error *error);
