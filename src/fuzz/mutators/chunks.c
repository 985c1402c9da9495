#include "fuzz/mutators/chunks.h"

#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

enum {
    ITEM_DRAWS = 4,      // from a donor, of which the most alike is taken
    TAG_BYTES = 8,       // at the start of an item, by which two are alike
    UNSIZED_TARGET = 64, // bytes that an offset with no size is taken to point at
    MAX_REPEATS = 6,     // doublings
};

// A chunk, or one record of a table.
struct item {
    struct byte_range bytes;
    struct format_field owner; // its length, or the table's count
};

static uint32_t draw(struct mutant *mutant, uint32_t limit)
{
    return random_below(mutant->random, limit);
}

static bool has_items(const struct format_field *field)
{
    return field->is_chunk ||
           (field->kind == FIELD_COUNT && range_size(field->span) >= field->step);
}

// 0 if there is none.
static uint32_t focus_in(const struct mutant *mutant, const struct field_map *map)
{
    return map != mutant->fields ? mutant->donor_focus : mutant->radius ? mutant->focus : 0;
}

static bool encloses(const struct format_field *size, uint32_t at)
{
    struct byte_range bytes = size->is_chunk ? chunk_bytes(size) : size->span;
    return bytes.from <= at && at <= bytes.to;
}

// Near a focus, it is mostly one of those that enclose it.
static const struct format_field *draw_field(struct mutant *mutant, const struct field_map *map,
                                             bool (*will_do)(const struct format_field *field))
{
    uint32_t focus = focus_in(mutant, map);
    const struct format_field *chosen = NULL;
    uint32_t total = 0;
    FOR_EACH_FIELD (field, map) {
        if (!will_do(field))
            continue;
        bool is_near = focus && encloses(field, focus);
        uint32_t weight = is_near ? map->count : 1;
        total += weight;
        chosen = draw(mutant, total) < weight ? field : chosen;
    }
    return chosen;
}

static bool draw_item(struct mutant *mutant, const struct field_map *map, struct item *item)
{
    const struct format_field *owner = map ? draw_field(mutant, map, has_items) : NULL;
    if (!owner)
        return false;
    *item = (struct item){chunk_bytes(owner), *owner};
    if (owner->is_chunk)
        return true;
    uint32_t focus = focus_in(mutant, map), records = range_size(owner->span) / owner->step;
    uint32_t index = focus && encloses(owner, focus) && draw(mutant, 2)
                         ? MIN((focus - owner->span.from) / owner->step, records - 1)
                         : draw(mutant, records);
    item->bytes.from = owner->span.from + index * owner->step;
    item->bytes.to = item->bytes.from + owner->step;
    return true;
}

static bool are_of_a_kind(const struct item *a, const struct item *b)
{
    return a->owner.is_chunk == b->owner.is_chunk &&
           (a->owner.is_chunk || a->owner.step == b->owner.step);
}

static uint32_t likeness(const uint8_t *a, const uint8_t *b, uint32_t size)
{
    uint32_t equal = 0;
    for (uint32_t i = 0; i < MIN(size, TAG_BYTES); i++)
        equal += a[i] == b[i];
    return equal;
}

// Takes the most alike of so many draws.
static bool draw_donation(struct mutant *mutant, const struct item *own, uint32_t draws,
                          struct item *best)
{
    uint32_t most = 0;
    for (struct item item; draws-- > 0;) {
        if (!draw_item(mutant, mutant->donor_fields, &item) || !are_of_a_kind(own, &item))
            continue;
        uint32_t equal =
            1 + likeness(mutant->data + own->bytes.from, mutant->donor.data + item.bytes.from,
                         MIN(range_size(own->bytes), range_size(item.bytes)));
        if (equal > most) {
            most = equal;
            *best = item;
        }
    }
    return most > 0;
}

static void focus_on(struct mutant *mutant, uint32_t at, uint32_t count)
{
    mutant->focus = at + count / 2;
    mutant->radius = count / 2 + 1;
}

static struct insertion beside(const struct item *item, bool is_after, uint32_t count)
{
    return (struct insertion){is_after ? item->bytes.to : item->bytes.from, count, item->bytes};
}

static bool insert_own(struct mutant *mutant, struct byte_range source, struct insertion insertion)
{
    if (source.from < insertion.at && insertion.at < source.to)
        return false;
    uint8_t *gap = mutant_insert(mutant, insertion);
    if (!gap)
        return false;
    uint32_t shift = source.from >= insertion.at ? insertion.count : 0;
    source = (struct byte_range){source.from + shift, source.to + shift};
    memcpy(gap, mutant->data + source.from, insertion.count);
    struct mapped_input mapped = mutant_mapped(mutant);
    mapped_adopt(&mapped, insertion.at, mapped.map, source);
    focus_on(mutant, insertion.at, insertion.count);
    return true;
}

static const struct format_field *size_of_target(const struct field_map *map,
                                                 const struct format_field *offset)
{
    FOR_EACH_FIELD (size, map)
        if (is_size(size) && !size->is_chunk && size->span.from == offset->span.to)
            return size;
    return NULL;
}

// What a donated offset points at is appended to the mutant, for the offset to point at there.
static void bring_target(struct mutant *mutant, const struct format_field *offset, uint32_t shift,
                         struct byte_range donated)
{
    const struct format_field *size = size_of_target(mutant->donor_fields, offset);
    struct byte_range target = {offset->span.to,
                                size ? size->span.to
                                     : MIN(offset->span.to + UNSIZED_TARGET, mutant->donor.size)};
    uint32_t end = mutant->size, at = roundup(end, sizeof(uint64_t));
    uint8_t *gap =
        at > field_max_value(offset)
            ? NULL
            : mutant_insert(mutant,
                            (struct insertion){end, at - end + range_size(target), {end, end}});
    if (!gap)
        return;
    memset(gap, 0, at - end);
    memcpy(mutant->data + at, mutant->donor.data + target.from, range_size(target));
    struct mapped_input mapped = mutant_mapped(mutant);
    mapped_adopt(&mapped, at, mutant->donor_fields, target);

    struct format_field copy = *offset;
    copy.at += shift;
    copy.span.to = at;
    field_store(&copy, mutant->data, at);
    field_map_put(mapped.map, copy);
    if (size && range_encloses(donated, field_bytes(size))) {
        copy = *size;
        copy.at += shift;
        copy.span = (struct byte_range){at, at + range_size(target)};
        field_map_put(mapped.map, copy);
    }
}

static bool insert_donated(struct mutant *mutant, struct byte_range source,
                           struct insertion insertion)
{
    uint8_t *gap = mutant_insert(mutant, insertion);
    if (!gap)
        return false;
    memcpy(gap, mutant->donor.data + source.from, insertion.count);
    struct mapped_input mapped = mutant_mapped(mutant);
    mapped_adopt(&mapped, insertion.at, mutant->donor_fields, source);
    FOR_EACH_FIELD (field, mutant->donor_fields)
        if (field->kind == FIELD_OFFSET && range_encloses(source, field_bytes(field)))
            bring_target(mutant, field, insertion.at - source.from, source);
    focus_on(mutant, insertion.at, insertion.count);
    return true;
}

// Mostly once. Limits on the number of items are met by repeating one many times.
static bool duplicate_item(struct mutant *mutant)
{
    struct item item;
    if (!draw_item(mutant, mutant->fields, &item))
        return false;
    uint32_t doublings = draw(mutant, 8) ? 1 : 1 + draw(mutant, MAX_REPEATS), done = 0;
    for (; done < doublings &&
           insert_own(mutant, item.bytes, beside(&item, true, range_size(item.bytes)));
         done++)
        item.bytes.to += range_size(item.bytes);
    return done > 0;
}

static bool drop_item(struct mutant *mutant)
{
    struct item item;
    return draw_item(mutant, mutant->fields, &item) && mutant_cut(mutant, item.bytes);
}

static bool copy_or_move_item(struct mutant *mutant, bool moves)
{
    struct item item, place;
    if (!draw_item(mutant, mutant->fields, &item) || !draw_item(mutant, mutant->fields, &place) ||
        !are_of_a_kind(&item, &place) || range_encloses(item.bytes, place.bytes))
        return false;
    struct insertion insertion = beside(&place, draw(mutant, 2), range_size(item.bytes));
    if (!insert_own(mutant, item.bytes, insertion))
        return false;
    uint32_t shift = item.bytes.from >= insertion.at ? insertion.count : 0;
    if (moves)
        mutant_cut(mutant, (struct byte_range){item.bytes.from + shift, item.bytes.to + shift});
    return true;
}

static bool copy_item(struct mutant *mutant)
{
    return copy_or_move_item(mutant, false);
}

// Past a neighbour, this swaps the two.
static bool move_item(struct mutant *mutant)
{
    return copy_or_move_item(mutant, true);
}

static bool add_donated_item(struct mutant *mutant)
{
    struct item place, donation;
    if (!draw_item(mutant, mutant->fields, &place) || !draw_donation(mutant, &place, 1, &donation))
        return false;
    uint32_t count = range_size(donation.bytes);
    struct byte_range payload = place.owner.span;
    bool as_last_child = place.owner.is_chunk && draw(mutant, 8) == 0;
    return insert_donated(mutant, donation.bytes,
                          as_last_child ? (struct insertion){payload.to, count, payload}
                                        : beside(&place, draw(mutant, 2), count));
}

static bool replace_by_donated_item(struct mutant *mutant)
{
    struct item old, donation;
    if (!draw_item(mutant, mutant->fields, &old) ||
        !draw_donation(mutant, &old, 1 + draw(mutant, 2 * ITEM_DRAWS), &donation) ||
        !insert_donated(mutant, donation.bytes, beside(&old, true, range_size(donation.bytes))))
        return false;
    if (mutant_cut(mutant, old.bytes))
        focus_on(mutant, old.bytes.from, range_size(donation.bytes));
    return true;
}

static uint32_t draw_size(struct mutant *mutant, struct byte_range span, uint32_t limit)
{
    uint32_t step = field_map_step(mutant->fields, span);
    uint32_t most = 1U << draw(mutant, 9), size = 1 + draw(mutant, MIN(most, limit));
    return roundup(size, step);
}

static void fill(struct mutant *mutant, uint8_t *gap, uint32_t count)
{
    uint32_t at = (uint32_t)(gap - mutant->data), way = draw(mutant, 4);
    if (way == 0 && at >= count) {
        memcpy(gap, gap - count, count);
    } else if (way == 1 && mutant->donor.size >= count) {
        memcpy(gap, mutant->donor.data + draw(mutant, mutant->donor.size - count + 1), count);
    } else {
        // Small numbers of any width are mostly zeros, and get further than random ones.
        uint32_t sparseness = 1U << draw(mutant, 4);
        for (uint32_t i = 0; i < count; i++)
            gap[i] =
                draw(mutant, sparseness) ? 0 : (uint8_t)draw(mutant, draw(mutant, 2) ? 256 : 8);
    }
}

static bool grow_span(struct mutant *mutant)
{
    const struct format_field *size = draw_field(mutant, mutant->fields, is_size);
    if (!size)
        return false;
    struct insertion insertion = {size->span.to, draw_size(mutant, size->span, UINT32_MAX),
                                  size->span};
    uint8_t *gap = mutant_insert(mutant, insertion);
    if (!gap)
        return false;
    fill(mutant, gap, insertion.count);
    focus_on(mutant, insertion.at, insertion.count);
    return true;
}

static bool shrink_span(struct mutant *mutant)
{
    const struct format_field *size = draw_field(mutant, mutant->fields, is_size);
    if (!size || range_size(size->span) == 0)
        return false;
    struct byte_range span = size->span;
    uint32_t count = draw_size(mutant, span, range_size(span));
    return count <= range_size(span) &&
           mutant_cut(mutant, (struct byte_range){span.to - count, span.to});
}

// Names and identifiers are compared whole, their length included.
static bool replace_span_by_token(struct mutant *mutant)
{
    const struct dictionary *dictionary = mutant->dictionary;
    const struct format_field *size = draw_field(mutant, mutant->fields, is_size);
    if (!size || !dictionary || dictionary->count == 0)
        return false;
    const struct token *token = &dictionary->tokens[draw(mutant, (uint32_t)dictionary->count)];
    struct byte_range span = size->span;
    uint32_t end = span.from + token->size;
    if (end > span.to ? !mutant_insert(mutant, (struct insertion){span.to, end - span.to, span})
                      : !mutant_cut(mutant, (struct byte_range){end, span.to}))
        return false;
    memcpy(mutant->data + span.from, token->bytes, token->size);
    focus_on(mutant, span.from, token->size);
    return true;
}

static bool is_cramped(const struct format_field *field)
{
    return field->is_chunk && (field->encoding == BER_FIELD || field->encoding == LEB128_FIELD) &&
           field->size <= 2 && range_size(field->span) > field_max_value(field) / 2;
}

// A further operator may then use the room.
static bool widen_length(struct mutant *mutant)
{
    const struct format_field *drawn = draw_field(mutant, mutant->fields, is_cramped);
    if (!drawn)
        return false;
    struct format_field length = *drawn;
    struct mapped_input mapped = mutant_mapped(mutant);
    if (!mapped_widen(&mapped, length))
        return false;
    mutant->size = mapped.size;
    mutant->protection = NULL;
    mutate_chunks(mutant);
    return true;
}

static const struct {
    uint32_t weight;
    bool (*apply)(struct mutant *mutant);
} operators[] = {
    {2, duplicate_item}, {2, drop_item},        {1, copy_item},
    {2, move_item},      {6, add_donated_item}, {4, replace_by_donated_item},
    {4, grow_span},      {2, shrink_span},      {1, replace_span_by_token},
    {3, widen_length},
};

bool mutate_chunks(struct mutant *mutant)
{
    uint32_t total = 0;
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        total += operators[i].weight;
    size_t index = 0;
    for (uint32_t roll = draw(mutant, total); roll >= operators[index].weight; index++)
        roll -= operators[index].weight;
    return operators[index].apply(mutant);
}
