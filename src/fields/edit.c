#include "fields/edit.h"

#include <string.h>
#include <sys/param.h>

static bool takes_in(const struct format_field *field, struct insertion insertion)
{
    struct byte_range span = field->span;
    if (span.from < insertion.at && insertion.at < span.to)
        return true;
    // What an offset points at may grow at its start, and the offset then stays.
    return range_encloses(span, insertion.within) &&
           (field->kind != FIELD_OFFSET || insertion.within.from < span.to);
}

uint32_t field_map_step(const struct field_map *map, struct byte_range within)
{
    uint32_t step = 1;
    FOR_EACH_FIELD (field, map)
        if (is_size(field) && range_encloses(field->span, within))
            step = MAX(step, field->step);
    return step;
}

// Whether the field can state a span that is longer by `change` bytes, which may be negative.
static bool can_follow(const struct format_field *field, const uint8_t *data, int64_t change)
{
    if (field->kind == FIELD_CHECKSUM || change == 0)
        return true;
    uint64_t value = field_value(field, data);
    int64_t units = change / field_unit(field);
    return change % field->step == 0 &&
           (units < 0 ? (uint64_t)-units <= value
                      : (uint64_t)units <= field_max_value(field) - value);
}

static void follow(const struct format_field *field, uint8_t *data, int64_t change)
{
    if (field->kind != FIELD_CHECKSUM && change != 0)
        field_store(field, data, field_value(field, data) + (uint64_t)(change / field_unit(field)));
}

static bool is_inside(uint32_t at, struct byte_range range)
{
    return range.from < at && at < range.to;
}

static bool can_insert(const struct mapped_input *input, struct insertion insertion)
{
    if (insertion.count > input->max_size - input->size)
        return false;
    FOR_EACH_FIELD (field, input->map) {
        if (field->kind != FIELD_DATA && is_inside(insertion.at, field_bytes(field)))
            return false;
        if (is_relation(field) && takes_in(field, insertion) &&
            !can_follow(field, input->data, insertion.count))
            return false;
    }
    return true;
}

static void make_room(struct format_field *field, uint8_t *data, struct insertion insertion)
{
    struct byte_range *span = &field->span;
    uint32_t at = insertion.at;
    if (takes_in(field, insertion)) {
        follow(field, data, insertion.count);
        span->to += insertion.count;
        return;
    }
    field->is_chunk = field->is_chunk && !is_inside(at, chunk_bytes(field));
    // An empty span at this very place stays with its field.
    if (span->from > at || (span->from == at && (span->to > at || field->at >= at))) {
        span->from += insertion.count;
        span->to += insertion.count;
    }
}

bool mapped_insert(struct mapped_input *input, struct insertion insertion)
{
    if (!can_insert(input, insertion))
        return false;
    FOR_EACH_FIELD (field, input->map) {
        if (is_relation(field))
            make_room(field, input->data, insertion);
        if (field->at >= insertion.at)
            field->at += insertion.count;
    }
    uint8_t *gap = input->data + insertion.at;
    memmove(gap + insertion.count, gap, input->size - insertion.at);
    input->size += insertion.count;
    return true;
}

bool mapped_widen(struct mapped_input *input, struct format_field length)
{
    uint64_t value = field_value(&length, input->data);
    if (!mapped_insert(input, insertion_at(field_bytes(&length).to, 1)))
        return false;
    struct format_field *field = field_map_at(input->map, length.at);
    field->size++;
    field->is_chunk = length.is_chunk;
    field->span = (struct byte_range){length.span.from + 1, length.span.to + 1};
    field_store(field, input->data, value);
    return true;
}

static uint32_t after_cut(uint32_t at, struct byte_range cut)
{
    return at - range_overlap((struct byte_range){0, at}, cut);
}

static bool can_cut(const struct mapped_input *input, struct byte_range cut)
{
    FOR_EACH_FIELD (field, input->map)
        if (is_relation(field) && !range_overlap(field_bytes(field), cut) &&
            !can_follow(field, input->data, -(int64_t)range_overlap(field->span, cut)))
            return false;
    return true;
}

static void close_up(struct format_field *field, uint8_t *data, struct byte_range cut)
{
    uint32_t loss = range_overlap(field->span, cut);
    follow(field, data, -(int64_t)loss);
    field->is_chunk = field->is_chunk && range_overlap(chunk_bytes(field), cut) == loss;
    field->span =
        (struct byte_range){after_cut(field->span.from, cut), after_cut(field->span.to, cut)};
}

bool mapped_cut(struct mapped_input *input, struct byte_range cut)
{
    if (!can_cut(input, cut))
        return false;
    struct field_map *map = input->map;
    uint32_t kept = 0;
    FOR_EACH_FIELD (field, map) {
        if (range_overlap(field_bytes(field), cut))
            continue;
        if (is_relation(field))
            close_up(field, input->data, cut);
        field->at = after_cut(field->at, cut);
        map->fields[kept++] = *field;
    }
    map->count = kept;
    memmove(input->data + cut.from, input->data + cut.to, input->size - cut.to);
    input->size -= range_size(cut);
    return true;
}

static struct format_field moved(struct format_field field, struct byte_range range, uint32_t to)
{
    uint32_t shift = to - range.from;
    if (is_relation(&field) && !range_encloses(range, field.span))
        field.kind = FIELD_NUMBER;
    field.is_chunk = field.is_chunk && range_encloses(range, chunk_bytes(&field));
    field.at += shift;
    field.span = (struct byte_range){field.span.from + shift, field.span.to + shift};
    return field;
}

// The source may be the map that is being added to, so each field is looked up anew.
void mapped_adopt(struct mapped_input *input, uint32_t at, const struct field_map *source,
                  struct byte_range range)
{
    for (uint32_t from = range.from; from < range.to; from++) {
        const struct format_field *field = field_map_at(source, from);
        if (!field || !range_encloses(range, field_bytes(field)))
            continue;
        from += field->size - 1U;
        field_map_put(input->map, moved(*field, range, at));
    }
}
