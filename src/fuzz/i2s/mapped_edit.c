#include "fuzz/i2s/mapped_edit.h"

#include <sys/param.h>

#include "fuzz/entry_fields.h"

enum {
    TAG_BYTES = 8,     // at the start of a chunk or a record, within which it says what it is
    MAX_COPIED = 1024, // bytes of one
    MAX_BIAS = 24,     // that a program adds to a length, or takes from it
    MAX_GROWTH = 4096, // bytes that a span gains to match its length
};

static void offer_length(const struct entry *entry, const struct format_field *length,
                         struct goal *goal)
{
    uint64_t value = field_value(length, entry->data);
    bool has_moved_it = range_overlap(goal->influence, field_bytes(length)) > 0;
    if (!has_moved_it && (range_size(goal->influence) > 0 || value < 2ULL * MAX_BIAS))
        return;
    for (enum side side = SIDE_LEFT; side < variable_sides(goal->operands); side++) {
        struct field field = {length->at, length->size,
                              length->encoding == BIG_ENDIAN_FIELD ? ENCODING_BIG : ENCODING_LITTLE,
                              side, .bias = side_value(goal->operands, side) - value};
        if (field.bias + MAX_BIAS <= 2ULL * MAX_BIAS)
            fields_offer(&goal->fields, field, UINT32_MAX);
    }
}

void guess_by_map(const struct entry *entry, struct goal *goal)
{
    if (!entry->fields || goal->located || !goal->open || goal->operands->kind != OPERANDS_INTEGER)
        return;
    FOR_EACH_FIELD (field, entry_fields(entry))
        if (is_size(field) && (field->size == 1 || field->encoding <= BIG_ENDIAN_FIELD))
            offer_length(entry, field, goal);
}

static struct byte_range edited_bytes(const struct edit *edit)
{
    return (struct byte_range){edit->at, edit->at + edit->removed};
}

static const struct format_field *edited_size_field(const struct field_map *map,
                                                    const struct edit *edit)
{
    const struct format_field *field = field_map_at(map, edit->at);
    return field && is_size(field) && range_encloses(field_bytes(field), edited_bytes(edit)) ? field
                                                                                             : NULL;
}

// The item whose tag the edit changes; or an empty range.
static struct byte_range retagged_item(const struct field_map *map, const struct edit *edit)
{
    uint32_t start = field_map_item_before(map, edit->at + 1);
    struct byte_range item = field_map_item_at(map, start);
    struct byte_range tag = {start, MIN(start + TAG_BYTES, item.to)};
    return range_size(item) <= MAX_COPIED && range_encloses(tag, edited_bytes(edit))
               ? item
               : (struct byte_range){0};
}

enum edit_way edit_way_by_map(const struct entry *entry, const struct edit *edit)
{
    const struct field_map *map = entry_fields(entry);
    if (!map || edit->size != edit->removed || edit->size == 0 || edit->least_size)
        return EDIT_PLAINLY;
    if (edited_size_field(map, edit))
        return EDIT_WITH_SPAN;
    return range_size(retagged_item(map, edit)) ? EDIT_A_COPY : EDIT_PLAINLY;
}

// The new bytes are zeros.
static bool resize(struct mapped_input *input, struct byte_range range, int64_t change)
{
    if (change < 0)
        return -change <= range_size(range) &&
               mapped_cut(input, (struct byte_range){range.to - (uint32_t)-change, range.to});
    if (change > MAX_GROWTH ||
        !mapped_insert(input, (struct insertion){range.to, (uint32_t)change, range}))
        return false;
    memset(input->data + range.to, 0, (size_t)change);
    return true;
}

// Resizing the span is what gives the field its new value.
static bool edit_with_span(struct mapped_input *input, const struct edit *edit)
{
    struct format_field field = *edited_size_field(input->map, edit);
    uint64_t old = field_value(&field, input->data);
    memcpy(input->data + edit->at, edit->bytes, edit->size);
    uint64_t new = MIN(field_value(&field, input->data), UINT32_MAX);
    field_store(&field, input->data, old);
    return resize(input, field.span, (int64_t)(new - old) * field_unit(&field));
}

// The copy comes first, since the original may be the one that ends the input.
static bool edit_a_copy(struct mapped_input *input, const struct edit *edit)
{
    struct byte_range item = retagged_item(input->map, edit);
    uint32_t size = range_size(item);
    if (!mapped_insert(input, (struct insertion){item.from, size, item}))
        return false;
    memcpy(input->data + item.from, input->data + item.to, size);
    mapped_adopt(input, item.from, input->map, (struct byte_range){item.to, item.to + size});
    memcpy(input->data + edit->at, edit->bytes, edit->size);
    return true;
}

bool edit_mapped(struct mapped_input *input, const struct edit *edit)
{
    if (edit->way != EDIT_PLAINLY)
        return (edit->way == EDIT_WITH_SPAN ? edit_with_span : edit_a_copy)(input, edit);
    if (edited_bytes(edit).to > input->size || edit->least_size ||
        !resize(input, edited_bytes(edit), (int64_t)edit->size - edit->removed))
        return false;
    memcpy(input->data + edit->at, edit->bytes, edit->size);
    return true;
}
