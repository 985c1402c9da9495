#include "fuzz/neuzz/examples.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/map.h"
#include "base/memory.h"

void examples_add(struct examples *examples, struct example example, struct edge_set edges)
{
    uint32_t index = examples->count++;
    examples->items[index] = example;
    for (uint32_t i = 0; i < edges.count; i++) {
        uint32_t id = edges.hits[i].id;
        RESERVE(examples->columns, examples->capacity, (size_t)id + 1);
        examples->columns[id].words[index / 64] |= 1ULL << index % 64;
    }
}

void examples_close(struct examples *examples)
{
    free(examples->columns);
}

// Whether the column tells examples apart, in a way that none of those `seen` does.
static bool is_informative(const struct column *column, uint32_t example_count, struct map *seen)
{
    uint64_t hash = 0;
    uint32_t hits = 0;
    for (size_t i = 0; i < COUNT_OF(column->words); i++) {
        hash = scramble(hash ^ column->words[i]);
        hits += (uint32_t)__builtin_popcountll(column->words[i]);
    }
    if (hits == 0 || hits == example_count || map_get(seen, hash, hits) != MAP_ABSENT)
        return false;
    map_put(seen, hash, hits, 0);
    return true;
}

void examples_choose_labels(struct examples *examples, struct random *random)
{
    // Reservoir sampling, in place: a label's slot is never past the column that fills it.
    struct map seen = {0};
    for (size_t id = 0; id < examples->capacity; id++) {
        if (!is_informative(&examples->columns[id], examples->count, &seen))
            continue;
        uint32_t count = (uint32_t)seen.count;
        uint32_t slot = count <= MAX_LABELS ? count - 1 : random_below(random, count);
        if (slot < MAX_LABELS)
            examples->columns[slot] = examples->columns[id];
    }
    examples->label_count = (uint32_t)MIN(seen.count, MAX_LABELS);
    map_close(&seen);
}

// Of the byte at one offset, over all examples.
struct spread {
    uint32_t offset;
    uint64_t sum, squares;
    uint64_t variance; // times the square of the number of examples
};

static int compare_spreads(const void *left, const void *right)
{
    const struct spread *a = left;
    const struct spread *b = right;
    bool first = a->variance != b->variance ? a->variance > b->variance : a->offset < b->offset;
    return first ? -1 : 1;
}

void features_choose(struct features *features, const struct examples *examples)
{
    struct spread *spreads = allocate(FEATURE_WINDOW, sizeof *spreads);
    for (uint32_t i = 0; i < examples->count; i++) {
        struct example example = examples->items[i];
        for (uint32_t at = 0; at < MIN(example.size, FEATURE_WINDOW); at++) {
            spreads[at].sum += example.data[at];
            spreads[at].squares += (uint64_t)example.data[at] * example.data[at];
        }
    }
    uint32_t varying = 0;
    for (uint32_t at = 0; at < FEATURE_WINDOW; at++) {
        struct spread spread = spreads[at];
        spread.offset = at;
        spread.variance = spread.squares * examples->count - spread.sum * spread.sum;
        if (spread.variance > 0)
            spreads[varying++] = spread;
    }
    qsort(spreads, varying, sizeof *spreads, compare_spreads);

    features->count = MIN(varying, MAX_FEATURES);
    for (uint32_t i = 0; i < features->count; i++) {
        features->offsets[i] = spreads[i].offset;
        features->means[i] = (float)spreads[i].sum / (float)examples->count;
    }
    free(spreads);
}

void features_extract(const struct features *features, struct example example, float *values)
{
    for (uint32_t i = 0; i < features->count; i++) {
        uint32_t at = features->offsets[i];
        float byte = at < example.size ? (float)example.data[at] : 0;
        values[i] = (byte - features->means[i]) / UINT8_MAX;
    }
}
