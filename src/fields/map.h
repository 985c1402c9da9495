// A field map: the structure of one input, as the target sees it.
#pragma once

#include <stddef.h>

#include "base/byte_range.h"
#include "base/input.h"

enum {
    MAX_MAPPED_SIZE = 64 << 10, // bytes; the probes of a longer input would cost too much
    MAX_MAP_FIELDS = 2048,
};

enum field_kind {
    FIELD_DATA,     // bytes that matter, but are no number
    FIELD_NUMBER,   // of which nothing more is known
    FIELD_MAGIC,    // must have the value that it has
    FIELD_SELECTOR, // is compared with several values
    // These are relations: each governs a span, and follows the edits within it.
    FIELD_LENGTH,   // the span's size, perhaps with a constant added
    FIELD_COUNT,    // of the span's records
    FIELD_OFFSET,   // the span runs from what it counts from to what it points at
    FIELD_CHECKSUM, // of the span
};

enum field_encoding {
    LITTLE_ENDIAN_FIELD,
    BIG_ENDIAN_FIELD,
    LEB128_FIELD, // 7 bits to a byte
    BER_FIELD,    // a length in ASN.1: one byte of 7 bits, or a count of bytes and then those
    BYTES_FIELD,  // no number
};

struct format_field {
    uint32_t at;
    uint16_t size;
    uint8_t kind;     // enum field_kind
    uint8_t encoding; // enum field_encoding
    uint8_t odds;     // that a mutation of it is accepted, as in truzz/protection.h

    // Of a relation.
    uint8_t algorithm; // of a checksum: an index into checksum_algorithms
    uint16_t step;     // the span changes by multiples of this: an alignment, or a record's size
    struct byte_range span;
    int32_t bias; // the value, in bytes, less the span's size

    // A chunk is a length with its span, the bytes between them, and so many before and after.
    bool is_chunk;
    uint8_t lead, trail;
};

// A zeroed struct is empty. The fields are in the order of their places, and do not overlap.
struct field_map {
    struct format_field *fields;
    uint32_t count;
    size_t capacity;
};

#define FOR_EACH_FIELD(name, map)                                                                  \
    for (struct format_field * (name) = (map)->fields;                                             \
         (name) && (name) < (map)->fields + (map)->count; (name)++)

static inline struct byte_range field_bytes(const struct format_field *field)
{
    return (struct byte_range){field->at, field->at + field->size};
}

static inline bool is_relation(const struct format_field *field)
{
    return field->kind >= FIELD_LENGTH;
}

// Whether it states the size of its span.
static inline bool is_size(const struct format_field *field)
{
    return field->kind == FIELD_LENGTH || field->kind == FIELD_COUNT;
}

// The bytes of its span for which its value grows by 1.
static inline uint32_t field_unit(const struct format_field *field)
{
    return field->kind == FIELD_COUNT ? field->step : 1;
}

static inline struct byte_range chunk_bytes(const struct format_field *field)
{
    return (struct byte_range){field->at - field->lead, field->span.to + field->trail};
}

// These take a field that is a number, and the bytes of the whole input.
uint64_t field_value(const struct format_field *field, const uint8_t *data);
void field_store(const struct format_field *field, uint8_t *data, uint64_t value);
uint64_t field_max_value(const struct format_field *field);

// The field as a relation that holds for this span.
struct format_field field_relate(struct format_field field, enum field_kind kind,
                                 struct byte_range span, uint32_t step, const uint8_t *data);

// Replaces whatever fields it overlaps. Does nothing to a full map.
void field_map_put(struct field_map *map, struct format_field field);

// The field that has this byte, or NULL.
struct format_field *field_map_at(const struct field_map *map, uint32_t at);

// An item is a chunk, or a record of a table. This gives the outermost that starts at the place,
// or else an empty range.
struct byte_range field_map_item_at(const struct field_map *map, uint32_t at);
// The start of the last item before the place; or 0.
uint32_t field_map_item_before(const struct field_map *map, uint32_t at);

bool field_map_has(const struct field_map *map, enum field_kind kind);
bool field_map_has_relations(const struct field_map *map);

// `to` is a map already, whose room is used again.
void field_map_copy(struct field_map *to, const struct field_map *from);
void field_map_close(struct field_map *map);
