// Fits a network to examples with Adam, one small step at a time, so that its user can look up
// in between.
#pragma once

#include "fuzz/neuzz/examples.h"
#include "fuzz/neuzz/network.h"

struct trainer {
    struct network *network;
    const struct examples *examples;
    const struct features *features;
    struct random *random;
    uint32_t steps, step_limit;

    uint32_t order[MAX_EXAMPLES]; // this epoch's
    uint32_t cursor, epochs;      // in `order`; and finished ones
    float *batch_features, *batch_labels;
    float *gradient, *momentum, *variance; // for each parameter
};

// The network has an input for each feature and an output for each label. Large networks get
// fewer than `epochs`, for the work is limited.
void trainer_open(struct trainer *trainer, struct network *network, const struct examples *examples,
                  const struct features *features, uint32_t epochs, struct random *random);
void trainer_close(struct trainer *trainer);

static inline bool trainer_is_done(const struct trainer *trainer)
{
    return trainer->steps >= trainer->step_limit;
}

// Learns from one batch, and returns its loss.
double trainer_step(struct trainer *trainer);
