// Insertions and deletions that keep every length, count and offset of a map true. Checksums are
// brought up to date afterwards, by checksums_update.
#pragma once

#include "fields/map.h"

// An input and its map, which change together.
struct mapped_input {
    uint8_t *data;
    uint32_t size, max_size;
    struct field_map *map;
};

// Where spans end or begin at the place of an insertion, `within` tells which of them it goes into:
// those that enclose this range. The place lies in the range, or at its end.
struct insertion {
    uint32_t at, count;
    struct byte_range within;
};

// One that goes with the byte before it.
static inline struct insertion insertion_at(uint32_t at, uint32_t count)
{
    return (struct insertion){at, count, {at - (at > 0), at}};
}

// The multiple that an edit within the range must be.
uint32_t field_map_step(const struct field_map *map, struct byte_range within);

// Opens a gap, for the caller to fill. False, with nothing changed, if that would split a field,
// or if a relation cannot express it.
bool mapped_insert(struct mapped_input *input, struct insertion insertion);

// Deletes the bytes and their fields. False as above.
bool mapped_cut(struct mapped_input *input, struct byte_range cut);

// Gives one more byte to a length whose width varies, so that its span can grow further.
bool mapped_widen(struct mapped_input *input, struct format_field length);

// Gives a range of `input` the fields of an equal range of another input, or of the same one. A
// relation that reaches out of the range becomes a plain number.
void mapped_adopt(struct mapped_input *input, uint32_t at, const struct field_map *source,
                  struct byte_range range);
