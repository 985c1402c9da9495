#include "fields/infer.h"

#include <string.h>
#include <sys/param.h>

#include "fields/prober.h"

enum {
    BRANCHING = 4,    // each interval that matters is split in so many,
    FINEST_BLOCK = 4, // down to this size
    // For one input. Where nearly every byte matters, as in compressed data, more would only
    // repeat the coarse answer.
    MAX_BLOCK_PROBES = 768,
};

static bool is_known(const struct prober *prober, struct byte_range block)
{
    for (uint32_t at = block.from; at < block.to; at++)
        if (!field_map_at(prober->map, at))
            return false;
    return true;
}

static bool block_matters(struct prober *prober, struct byte_range block)
{
    struct mapped_input *draft = probe_begin(prober);
    for (uint32_t at = block.from; at < block.to; at++)
        if (!field_map_at(prober->map, at))
            draft->data[at] ^= 0xff;
    return probe_run(prober).differs;
}

// Truzz's dichotomy, for any change of the path rather than a shorter one.
static void find_what_matters(struct prober *prober)
{
    uint32_t size = prober->input.size, length = FINEST_BLOCK, probes = 0;
    while (length * BRANCHING < size)
        length *= BRANCHING;
    memset(prober->matters, true, size);
    for (; length >= FINEST_BLOCK; length /= BRANCHING) {
        for (uint32_t at = 0; at < size && probes < MAX_BLOCK_PROBES; at += length) {
            struct byte_range block = {at, MIN(at + length, size)};
            if (!prober->matters[at] || is_known(prober, block))
                continue;
            probes++;
            memset(prober->matters + at, block_matters(prober, block), range_size(block));
        }
    }
    FOR_EACH_FIELD (field, prober->map)
        memset(prober->matters + field->at, true, field->size);
}

// A checksum hides all else until it is known. And lengths can only be tested by an insertion once
// the offsets and the chunks around them follow it.
bool fields_infer(struct field_map *map, struct input input, struct field_oracle *oracle)
{
    struct prober prober;
    bool ok = prober_open(&prober, map, input, oracle);
    if (ok) {
        infer_checksums(&prober);
        find_what_matters(&prober);
        infer_numbers(&prober);
        infer_chunks(&prober);
        infer_offsets(&prober);
        infer_lengths(&prober);
        infer_series(&prober);
    }
    prober_close(&prober);
    return ok;
}
