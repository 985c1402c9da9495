// Inputs and the edges that they hit, as features and labels. Both are limited in number, so that
// neither long inputs nor large programs make the network grow.
#pragma once

#include <stddef.h>

#include "base/random.h"
#include "coverage/edge_set.h"

enum {
    MAX_EXAMPLES = 1024,      // about the size of NEUZZ's first corpus
    MAX_FEATURES = 2048,      // bytes; with the labels, what one core trains on in seconds
    FEATURE_WINDOW = 1 << 16, // bytes at the start of an input, among which features are chosen
    MAX_LABELS = 512,         // NEUZZ asks about 500 edges before it trains again
};

struct example {
    const uint8_t *data;
    uint32_t size;
};

// The examples that hit an edge, a bit for each.
struct column {
    uint64_t words[MAX_EXAMPLES / 64];
};

// A zeroed struct has no examples.
struct examples {
    struct example items[MAX_EXAMPLES];
    uint32_t count;
    struct column *columns; // by edge id; after examples_choose_labels, by label
    size_t capacity;
    uint32_t label_count;
};

// The bytes that the network sees. One that an input lacks counts as 0.
struct features {
    uint32_t offsets[MAX_FEATURES];
    float means[MAX_FEATURES];
    uint32_t count;
};

// The bytes are not copied.
void examples_add(struct examples *examples, struct example example, struct edge_set edges);
void examples_close(struct examples *examples);

// Merges edges that the same examples hit, drops those that all or none hit, and draws the labels
// from the rest. No example may be added afterwards.
void examples_choose_labels(struct examples *examples, struct random *random);

static inline bool examples_label(const struct examples *examples, uint32_t example, uint32_t label)
{
    return examples->columns[label].words[example / 64] >> example % 64 & 1;
}

// Takes the bytes that vary most among the examples, and none that never varies.
void features_choose(struct features *features, const struct examples *examples);

// Writes one value for each feature: its distance from the mean, with 255 as the unit.
void features_extract(const struct features *features, struct example example, float *values);
