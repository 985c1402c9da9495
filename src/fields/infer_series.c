// Chunks that do not fill the whole input, as in JPEG's header and ZIP's extra fields. They are
// found by value, from the lengths that have passed a test.
#include <sys/param.h>

#include "fields/prober.h"

enum {
    MAX_LEAD = 16, // bytes between a span and the next length
};

static bool is_local_length(const struct format_field *field)
{
    return field->kind == FIELD_LENGTH && field->span.from >= field->at &&
           field->span.from <= field_bytes(field).to + MAX_HEADER_REST &&
           field->span.to >= field_bytes(field).to;
}

// The header of a chunk is not part of its span.
static void make_chunk(struct format_field *field, uint32_t end, uint32_t lead, const uint8_t *data)
{
    if (field->is_chunk || lead > field->at)
        return;
    uint32_t from = field->kind == FIELD_LENGTH ? field->span.from : 0;
    struct byte_range payload = {MAX(from, field_bytes(field).to), end};
    *field = field_relate(*field, FIELD_LENGTH, payload, 1, data);
    field->is_chunk = true;
    field->lead = (uint8_t)lead;
    field->trail = 0;
}

static struct format_field *field_starting(const struct prober *prober, uint32_t at, uint32_t size)
{
    struct format_field *field = field_map_at(prober->map, at);
    return field && field->at == at && field->size == size ? field : NULL;
}

// Lengths of one size, each of which ends just before the next.
static void join(const struct prober *prober, struct format_field *field)
{
    for (uint32_t lead = 0; lead <= MAX_LEAD; lead++) {
        struct format_field *next = field_starting(prober, field->span.to + lead, field->size);
        if (next && is_local_length(next)) {
            make_chunk(field, field->span.to, lead, prober->input.data);
            make_chunk(next, next->span.to, lead, prober->input.data);
            return;
        }
    }
}

// The next chunk may have no room to grow, and so have failed its own test.
static void extend(const struct prober *prober, const struct format_field *chunk)
{
    struct format_field *next =
        field_starting(prober, chunk_bytes(chunk).to + chunk->lead, chunk->size);
    if (!next || !is_untested(prober, next) || chunk->size < 2 || chunk->trail)
        return;
    next->encoding = chunk->encoding;
    uint64_t value = MIN(field_value(next, prober->input.data), UINT32_MAX);
    int64_t end = next->at + (chunk->span.from - chunk->at) + (int64_t)value - chunk->bias;
    if (end >= field_bytes(next).to && end <= prober->input.size)
        make_chunk(next, (uint32_t)end, chunk->lead, prober->input.data);
}

// Whether numbers that each give the size of what follows them fill the span. Marks them if told.
static bool walk_list(const struct prober *prober, struct byte_range span, uint32_t lead,
                      uint32_t size, bool marks)
{
    while (span.from < span.to) {
        struct format_field *length = field_starting(prober, span.from + lead, size);
        if (!length || !is_untested(prober, length) ||
            field_value(length, prober->input.data) > span.to)
            return false;
        span.from = field_bytes(length).to + (uint32_t)field_value(length, prober->input.data);
        if (marks)
            make_chunk(length, span.from, lead, prober->input.data);
    }
    return span.from == span.to;
}

static void look_within(const struct prober *prober, struct byte_range span)
{
    for (uint32_t size = 2; size <= 4; size *= 2)
        for (uint32_t lead = 1; lead <= size; lead *= 2)
            if (walk_list(prober, span, lead, size, false))
                walk_list(prober, span, lead, size, true);
}

void infer_series(struct prober *prober)
{
    FOR_EACH_FIELD (field, prober->map) {
        if (field->kind == FIELD_LENGTH)
            look_within(prober, field->span);
        if (is_local_length(field))
            join(prober, field);
        if (field->is_chunk)
            extend(prober, field);
    }
}
