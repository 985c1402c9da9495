// A network with one hidden layer of rectified units. Its outputs are logits.
#pragma once

#include <stddef.h>

#include "base/random.h"
#include "fuzz/neuzz/blas.h"

enum {
    // Examples in one pass. With fewer, moving the weights is most of the work.
    NETWORK_MAX_ROWS = 32
};

struct layer {
    struct matrix weights; // a row for each unit
    float *biases;
};

struct network {
    const struct blas *blas;
    uint32_t inputs, units, outputs;
    float *parameters; // both layers lie in here
    size_t parameter_count;
    struct layer hidden, output;

    // Of the last pass, with a row for each example.
    float *activations, *logits;
    float *slopes; // derivatives by the hidden units
};

// Starts with Glorot's random weights.
void network_open(struct network *network, const struct blas *blas, uint32_t inputs, uint32_t units,
                  uint32_t outputs, struct random *random);
void network_close(struct network *network);

// Computes `activations` and `logits` for examples that are the rows of `features`.
void network_predict(struct network *network, struct matrix features);

// The derivative of one logit by each feature of one example.
void network_gradient(struct network *network, struct matrix example, uint32_t output,
                      float *gradient);

// Returns the cross-entropy against `labels`, averaged over the examples, and writes its derivative
// by each parameter. The labels are 0 or 1, with a row for each example.
double network_backpropagate(struct network *network, struct matrix features, const float *labels,
                             float *gradient);
