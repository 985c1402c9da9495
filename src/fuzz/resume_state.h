// What earlier runs of a campaign left. The saved inputs are the truth, and are all run again;
// the checkpoint only adds what was learnt about them.
#pragma once

#include "fuzz/fuzzer.h"

struct saved_input {
    struct input input;
    const char *name;
    struct origin origin; // only its kind, and a `parent` that has been queued or else NO_ENTRY
    uint32_t context;
    uint32_t schedule; // as in struct finding
};

struct resume_state {
    size_t counts[FINDING_KINDS];
    // Gives a saved input, valid until the next call. False if it cannot serve.
    bool (*read)(void *context, enum finding_kind kind, size_t index,
                 struct saved_input *saved_input);
    // That input of the queue has become the campaign's next entry.
    void (*queued)(void *context, size_t index);
    void *context;

    struct fuzzer_stats stats; // as last recorded
    uint8_t *checkpoint;       // from fuzzer_checkpoint, and perhaps damaged; or NULL
    size_t checkpoint_size;
};
