// Inputs on their way to the executor, and their runs on the way back.
#pragma once

#include "fuzz/fuzzer.h"

struct batch {
    struct input inputs[LONG_BATCH_INPUTS];
    struct origin origins[LONG_BATCH_INPUTS];
    struct run runs[LONG_BATCH_INPUTS];
    size_t count;
    uint8_t *arena; // the inputs lie end to end, so that small ones stay in cache
};

void batch_open(struct batch *batch);
void batch_close(struct batch *batch);

static inline bool batch_is_full(const struct batch *batch)
{
    return batch->count == BATCH_MAX_INPUTS;
}

// Likewise for a long batch, which is for small inputs.
bool batch_is_long(const struct batch *batch);

// Copies `start` to where the next input is built, which has room for INPUT_MAX_SIZE bytes.
uint8_t *batch_draft(struct batch *batch, struct input start);

// Makes the first `size` bytes of the draft an input.
void batch_add(struct batch *batch, uint32_t size, struct origin origin);
