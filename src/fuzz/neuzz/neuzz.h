// The parts of NEUZZ.
#pragma once

#include "fuzz/host.h"

enum {
    WARM_QUEUE = 256,   // entries, from which on NEUZZ relies on its network alone
    NEUZZ_UNITS = 4096, // in the paper's hidden layer
    NEUZZ_EPOCHS = 50,  // likewise the paper's
};

// Entries at random, once the queue is warm, and until then as AFL picks them.
struct scheduler *draw_scheduler(void);

// Trains a network with so many hidden units on the queue, and follows its gradients.
struct stage *gradient_stage(uint32_t units, uint32_t epochs);

// Takes over a stage, and runs it only while that gradient stage has too little to go on.
struct stage *warm_up_stage(struct stage *inner, const struct stage *gradients);
