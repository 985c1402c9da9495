// Passes inputs through each custom mutator's afl_custom_post_process. Recent results are
// remembered, so a run, its repeats and the saved crash have the same bytes even if a hook is
// random.
#pragma once

#include "base/map.h"
#include "custom/custom_mutator.h"

struct post_results {
    struct map by_hash;
    struct input *items;
    size_t count, capacity, bytes;
};

// Set `mutators`, and zero the rest.
struct post_processor {
    struct custom_mutators *mutators;
    struct post_results newer, older;
};

// For up to BATCH_MAX_INPUTS. An output is valid until the next call, and is empty if a hook has
// dropped the input or failed on it.
void post_process(struct post_processor *processor, const struct input *inputs, size_t count,
                  struct input *outputs);
void post_processor_close(struct post_processor *processor);
