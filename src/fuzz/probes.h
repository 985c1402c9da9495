// The probes of byte analysis: turns the dichotomy's intervals into inputs, and their runs into
// fitness. Whoever runs them decides when to stop.
#pragma once

#include "fuzz/batch.h"
#include "truzz/dichotomy.h"

struct probes {
    struct truzz_dichotomy dichotomy;
    struct input seed;
    bool *in_seed; // by edge id
    size_t capacity;
    uint32_t seed_edges;
    bool is_session; // its separators are never inverted
    uint64_t
        too_slow; // branches at which a probe counts as failing a check, as then does a hang; or 0
    struct truzz_interval out[BATCH_MAX_INPUTS]; // what each input of the batch inverts
};

// `edges` are the seed's. The seed's bytes must outlive the probes.
void probes_open(struct probes *probes, struct input seed, struct edge_set edges,
                 const struct analysis_options *options);
void probes_close(struct probes *probes);

// Fills an empty batch. False if the analysis is complete.
bool probes_fill(struct probes *probes, struct batch *batch, struct origin origin);

// Learns from that batch's runs.
void probes_digest(struct probes *probes, const struct batch *batch);
