// Inputs on their way to the executor, and their runs on the way back.
#pragma once

#include "fields/map.h"
#include "fuzz/fuzzer.h"

enum {
    DRAFT_GROWTH = USUAL_MAX_SIZE // bytes that a draft may gain
};

struct batch {
    struct input inputs[LONG_BATCH_INPUTS];
    struct origin origins[LONG_BATCH_INPUTS];
    struct run runs[LONG_BATCH_INPUTS];
    struct field_map fields[LONG_BATCH_INPUTS]; // of those inputs whose origins point here
    size_t count;
    uint8_t *arena; // the inputs lie end to end, so that small ones stay in cache
    size_t capacity;
};

void batch_open(struct batch *batch);
void batch_close(struct batch *batch);

// By the count of its inputs, or by their bytes.
bool batch_is_full(const struct batch *batch);

// Likewise for a long batch, which is for small inputs.
bool batch_is_long(const struct batch *batch);

// Copies `start` to where the next input is built, with room for DRAFT_GROWTH more bytes. The
// earlier inputs may move.
uint8_t *batch_draft(struct batch *batch, struct input start);

// Room for the draft's field map.
static inline struct field_map *batch_draft_fields(struct batch *batch)
{
    return &batch->fields[batch->count];
}

// Makes the first `size` bytes of the draft an input.
void batch_add(struct batch *batch, uint32_t size, struct origin origin);

static inline void batch_add_copy(struct batch *batch, struct input input, struct origin origin)
{
    batch_draft(batch, input);
    batch_add(batch, input.size, origin);
}
