// What earlier runs of a campaign left. The saved inputs are the truth, and are all run again;
// the checkpoint only adds what was learnt about them.
#pragma once

#include "fuzz/fuzzer.h"

struct relic {
    struct input input;
    const char *name;
    struct origin origin; // only its kind, and a `parent` that has been queued or else NO_ENTRY
    uint32_t context;
};

struct legacy {
    size_t counts[FINDING_KINDS];
    // Gives a saved input, valid until the next call. False if it cannot serve.
    bool (*read)(void *context, enum finding_kind kind, size_t index, struct relic *relic);
    // That input of the queue has become the campaign's next entry.
    void (*queued)(void *context, size_t index);
    void *context;

    struct campaign_stats stats; // as last recorded
    uint8_t *checkpoint;         // from campaign_checkpoint, and perhaps damaged; or NULL
    size_t checkpoint_size;
};
