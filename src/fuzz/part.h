// What every part of a host begins with. A part is one allocation, and owns its data for each
// entry.
#pragma once

#include <stdio.h>

#include "fuzz/corpus.h"

// What became of one run. Its input and edges are valid only during the call.
struct evaluation {
    struct input input;
    const struct origin *origin;
    const struct run *run;
    struct entry *entry; // if it was queued; otherwise NULL
    bool kept;           // queued, or saved as a crash
    const struct corpus *corpus;
};

// What a part keeps for each entry. It starts as zeros. Any function may be NULL.
struct entry_data_type {
    size_t size;
    void (*close)(void *data);
    // Trimming is about to delete these bytes of the entry.
    void (*cut)(void *data, uint32_t at, uint32_t size);

    // For data that outlasts a run of the campaign: its name in the checkpoint, and its bytes
    // there. `save` may write nothing, and `load` must check what it is given.
    char tag[4];
    void (*save)(const void *data, const struct entry *entry, FILE *out);
    void (*load)(void *data, const struct entry *entry, struct input saved);
};

// Any pointer may be NULL.
struct part {
    // Sees each evaluated run once, seeds included. Within a batch, those of interest come last.
    void (*watch)(struct part *self, const struct evaluation *evaluation);
    // Releases what the part owns besides itself, `inner` and its entries' data.
    void (*close)(struct part *self);
    struct part *inner; // a part that this one has taken over

    const struct entry_data_type *data_type;
    uint8_t *data;
    size_t data_capacity; // bytes
};

// Valid until the next call for an entry that has had none.
void *part_data(struct part *part, const struct entry *entry);

// Calls the type's `save`. It moves no data, so it may interrupt a stage that holds some.
void part_save(const struct part *part, const struct entry *entry, FILE *out);

void part_free(struct part *part);
