#include "fields/map.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/integer.h"
#include "base/memory.h"

enum {
    LOW_BITS = 7,
    MORE_BYTES = 1 << LOW_BITS, // the flag that a number of varying width goes on
};

static bool is_long_ber(const struct format_field *field)
{
    return field->encoding == BER_FIELD && field->size > 1;
}

static bool has_whole_bytes(const struct format_field *field)
{
    return field->encoding != LEB128_FIELD && field->encoding != BER_FIELD;
}

uint64_t field_value(const struct format_field *field, const uint8_t *data)
{
    const uint8_t *bytes = data + field->at;
    if (has_whole_bytes(field))
        return integer_load(bytes, field->size, field->encoding == BIG_ENDIAN_FIELD);
    if (is_long_ber(field))
        return integer_load(bytes + 1, field->size - 1U, true);
    uint64_t value = 0;
    for (uint32_t i = field->size; i-- > 0;)
        value = value << LOW_BITS | bytes[i] % MORE_BYTES;
    return value;
}

void field_store(const struct format_field *field, uint8_t *data, uint64_t value)
{
    uint8_t *bytes = data + field->at;
    if (has_whole_bytes(field)) {
        integer_store(bytes, field->size, field->encoding == BIG_ENDIAN_FIELD, value);
    } else if (is_long_ber(field)) {
        bytes[0] = (uint8_t)(MORE_BYTES + field->size - 1);
        integer_store(bytes + 1, field->size - 1U, true, value);
    } else {
        for (uint32_t i = 1; i <= field->size; i++, value >>= LOW_BITS)
            bytes[i - 1] = (uint8_t)(value % MORE_BYTES | (i < field->size ? MORE_BYTES : 0));
    }
}

uint64_t field_max_value(const struct format_field *field)
{
    if (has_whole_bytes(field) || is_long_ber(field))
        return integer_truncate(UINT64_MAX, field->size - (uint32_t)is_long_ber(field));
    return (1ULL << LOW_BITS * field->size) - 1;
}

struct format_field field_relate(struct format_field field, enum field_kind kind,
                                 struct byte_range span, uint32_t step, const uint8_t *data)
{
    field.kind = (uint8_t)kind;
    field.span = span;
    field.step = (uint16_t)step;
    field.bias = (int32_t)(field_value(&field, data) * field_unit(&field) - range_size(span));
    return field;
}

// The index of the first field that ends after this place.
static uint32_t first_from(const struct field_map *map, uint32_t at)
{
    uint32_t low = 0;
    for (uint32_t high = map->count; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (field_bytes(&map->fields[middle]).to <= at)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void field_map_put(struct field_map *map, struct format_field field)
{
    uint32_t first = first_from(map, field.at), end = first;
    while (end < map->count && map->fields[end].at < field_bytes(&field).to)
        end++;
    if (end == first && map->count == MAX_MAP_FIELDS)
        return;
    RESERVE(map->fields, map->capacity, (size_t)map->count + 1);
    memmove(map->fields + first + 1, map->fields + end, (map->count - end) * sizeof field);
    map->fields[first] = field;
    map->count = map->count + 1 - (end - first);
}

struct format_field *field_map_at(const struct field_map *map, uint32_t at)
{
    uint32_t index = first_from(map, at);
    return index < map->count && map->fields[index].at <= at ? &map->fields[index] : NULL;
}

struct byte_range field_map_item_at(const struct field_map *map, uint32_t at)
{
    FOR_EACH_FIELD (field, map) {
        struct byte_range span = field->span;
        if (field->is_chunk && chunk_bytes(field).from == at)
            return chunk_bytes(field);
        if (field->kind == FIELD_COUNT && span.from <= at && at + field->step <= span.to &&
            (at - span.from) % field->step == 0)
            return (struct byte_range){at, at + field->step};
    }
    return (struct byte_range){at, at};
}

uint32_t field_map_item_before(const struct field_map *map, uint32_t at)
{
    uint32_t last = 0;
    FOR_EACH_FIELD (field, map) {
        struct byte_range span = {field->span.from, MIN(field->span.to, at)};
        if (field->is_chunk && chunk_bytes(field).from < at)
            last = MAX(last, chunk_bytes(field).from);
        if (field->kind == FIELD_COUNT && span.from < span.to)
            last = MAX(last, span.from + (range_size(span) - 1) / field->step * field->step);
    }
    return last;
}

bool field_map_has(const struct field_map *map, enum field_kind kind)
{
    FOR_EACH_FIELD (field, map)
        if (field->kind == kind)
            return true;
    return false;
}

bool field_map_has_relations(const struct field_map *map)
{
    FOR_EACH_FIELD (field, map)
        if (is_relation(field))
            return true;
    return false;
}

void field_map_copy(struct field_map *to, const struct field_map *from)
{
    RESERVE(to->fields, to->capacity, from->count);
    if (from->count)
        memcpy(to->fields, from->fields, from->count * sizeof *from->fields);
    to->count = from->count;
}

void field_map_close(struct field_map *map)
{
    free(map->fields);
    *map = (struct field_map){0};
}
