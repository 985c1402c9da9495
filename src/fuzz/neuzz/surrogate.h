// NEUZZ's smooth stand-in for the target: a network that predicts edges from bytes, and so knows
// which bytes to move, and which way, to change an edge.
#pragma once

#include "fuzz/neuzz/examples.h"
#include "fuzz/neuzz/network.h"
#include "fuzz/round.h"

enum {
    MAX_GRADIENTS = 8192 // bytes of one input that a gradient moves, as in the authors' code
};

// A byte, and its effect on an edge.
struct byte_gradient {
    uint32_t offset;
    float slope; // never 0
};

// Set `units` and `epochs`, and zero the rest.
struct surrogate {
    uint32_t units, epochs;
    struct blas blas;
    struct features features;
    struct network network; // without outputs until there has been something to learn
};

// Makes a new network, from fresh runs of a sample of the queue. It keeps the listener's ticks
// coming, and gives up once the campaign is done.
bool surrogate_train(struct surrogate *surrogate, struct round *round, struct error *error);
void surrogate_close(struct surrogate *surrogate);

// Lists up to MAX_GRADIENTS bytes of the input by their effect on an output, strongest first, and
// returns their number.
uint32_t surrogate_gradients(struct surrogate *surrogate, struct input input, uint32_t output,
                             struct random *random, struct byte_gradient *gradients);
