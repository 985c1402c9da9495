// A stretch of an input.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct byte_range {
    uint32_t from, to; // `to` is excluded
};

static inline uint32_t range_size(struct byte_range range)
{
    return range.to - range.from;
}

static inline bool range_encloses(struct byte_range outer, struct byte_range inner)
{
    return outer.from <= inner.from && inner.to <= outer.to;
}

// The bytes that the two have in common.
static inline uint32_t range_overlap(struct byte_range a, struct byte_range b)
{
    uint32_t from = a.from > b.from ? a.from : b.from, to = a.to < b.to ? a.to : b.to;
    return from < to ? to - from : 0;
}
