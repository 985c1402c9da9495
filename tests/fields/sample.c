#include "sample.h"

#include <stdlib.h>
#include <zlib.h>

#include "base/memory.h"
#include "fields/checksum.h"

static void put(struct mapped_input *sample, struct format_field field, enum field_kind kind,
                struct byte_range span, uint32_t step)
{
    field_store(&field, sample->data, range_size(span) / (kind == FIELD_COUNT ? step : 1));
    field_map_put(sample->map, field_relate(field, kind, span, step, sample->data));
}

// A tag, a big-endian length, the payload and its checksum.
static void put_chunk(struct mapped_input *sample, uint32_t start, uint32_t end)
{
    struct byte_range payload = {start + 3, end - 4};
    struct format_field length = {start + 1,        2,         .encoding = BIG_ENDIAN_FIELD,
                                  .is_chunk = true, .lead = 1, .trail = 4};
    put(sample, length, FIELD_LENGTH, payload, 1);
    put(sample, (struct format_field){payload.to, .size = 4}, FIELD_CHECKSUM, payload, 1);
}

struct mapped_input sample_open(void)
{
    struct mapped_input sample = {allocate(SAMPLE_ROOM, 1), 100, SAMPLE_ROOM,
                                  allocate(1, sizeof(struct field_map))};
    for (uint32_t i = 0; i < sample.size; i++)
        sample.data[i] = (uint8_t)(128 + i);
    put(&sample, (struct format_field){0, .size = 2}, FIELD_COUNT, (struct byte_range){2, 10}, 4);
    for (uint32_t i = 0; i < 2; i++) {
        struct byte_range target = {12 + 10 * i, 20 + 10 * i};
        put(&sample, (struct format_field){2 + 4 * i, .size = 2}, FIELD_OFFSET,
            (struct byte_range){0, target.from}, 1);
        put(&sample, (struct format_field){4 + 4 * i, 1, .encoding = LEB128_FIELD}, FIELD_LENGTH,
            target, 1);
    }
    field_map_put(sample.map, (struct format_field){30, 2, .kind = FIELD_NUMBER});
    put_chunk(&sample, 32, 80);
    put_chunk(&sample, 35, 55);
    put_chunk(&sample, 55, 62);
    put_chunk(&sample, 62, 76);
    put_chunk(&sample, 80, 100);
    checksums_update(sample.map, sample.data);
    return sample;
}

void sample_close(struct mapped_input *sample)
{
    field_map_close(sample->map);
    free(sample->map);
    free(sample->data);
}

bool map_fits(const struct field_map *map, uint32_t size)
{
    uint32_t end = 0;
    FOR_EACH_FIELD (field, map) {
        if (field->at < end || field_bytes(field).to > size)
            return false;
        if (is_relation(field) && (field->span.from > field->span.to || field->span.to > size))
            return false;
        if (field->is_chunk && (field->kind != FIELD_LENGTH || field->lead > field->at ||
                                field->span.from < field->at || chunk_bytes(field).to > size))
            return false;
        end = field_bytes(field).to;
    }
    return true;
}

bool map_is_true(const struct field_map *map, struct input input)
{
    FOR_EACH_FIELD (field, map) {
        uint32_t size = range_size(field->span);
        uint64_t value = field_value(field, input.data);
        if (field->kind == FIELD_CHECKSUM ? value != crc32(0, input.data + field->span.from, size)
                                          : is_relation(field) && value * field_unit(field) != size)
            return false;
    }
    return true;
}
