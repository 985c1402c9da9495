#include "fields/inherit.h"

#include <sys/param.h>

static bool reread(struct format_field *field, struct input input)
{
    struct byte_range old = field->span;
    int64_t end = old.to;
    if (field->kind != FIELD_CHECKSUM) {
        int64_t value = (int64_t)MIN(field_value(field, input.data), UINT32_MAX);
        end = old.from + value * field_unit(field) - field->bias;
    }
    bool fits = old.from <= end && end + field->trail <= input.size;
    if (fits && end == old.to)
        return false;
    field->is_chunk = false;
    if (fits)
        field->span.to = (uint32_t)end;
    else
        field->kind = FIELD_NUMBER;
    return true;
}

bool field_map_reread(struct field_map *map, struct input input)
{
    uint32_t count = map->count;
    while (map->count > 0 && field_bytes(&map->fields[map->count - 1]).to > input.size)
        map->count--;
    bool changed = map->count < count;
    FOR_EACH_FIELD (field, map)
        changed |= is_relation(field) && reread(field, input);
    return changed;
}

// The place before which the two line up at their starts, and after which they do at their ends,
// with the most bytes equal. Gives the number of those too.
static uint32_t find_seam(struct input parent, struct input child, uint32_t *equal)
{
    uint32_t common = MIN(parent.size, child.size);
    const uint8_t *parent_tail = parent.data + (parent.size - common);
    const uint8_t *child_tail = child.data + (child.size - common);
    uint32_t score = 0;
    for (uint32_t i = 0; i < common; i++)
        score += parent_tail[i] == child_tail[i];
    uint32_t seam = 0;
    *equal = score;
    for (uint32_t i = 0; i < common; i++) {
        score += parent.data[i] == child.data[i];
        score -= parent_tail[i] == child_tail[i];
        if (score >= *equal) {
            *equal = score;
            seam = i + 1;
        }
    }
    return seam;
}

// Where a place of the parent is in the child, in which `inserted` bytes stand for `removed`.
static uint32_t shifted(uint32_t at, struct byte_range removed, uint32_t inserted)
{
    return at <= removed.from ? at : MAX(at, removed.to) - range_size(removed) + inserted;
}

bool field_map_inherit(struct field_map *map, struct input parent, struct input child)
{
    uint32_t equal, common = MIN(parent.size, child.size);
    uint32_t seam = find_seam(parent, child, &equal);
    if (equal < common / 2 || child.size > MAX_MAPPED_SIZE)
        return false;
    struct byte_range removed = {seam, seam + parent.size - common};
    uint32_t inserted = child.size - common, kept = 0;
    FOR_EACH_FIELD (field, map) {
        if (field->at < removed.to && field_bytes(field).to > seam)
            continue;
        if (field->is_chunk && chunk_bytes(field).from < removed.to && field->span.from > seam)
            field->is_chunk = false;
        field->at = shifted(field->at + 1, removed, inserted) - 1;
        field->span = (struct byte_range){shifted(field->span.from, removed, inserted),
                                          shifted(field->span.to, removed, inserted)};
        map->fields[kept++] = *field;
    }
    map->count = kept;
    field_map_reread(map, child);
    return true;
}
