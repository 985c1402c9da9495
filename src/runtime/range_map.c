#include "runtime/range_map.h"

enum {
    SPARE_SPANS = 16
};

// The index of the first span that ends after `address`.
static size_t search(const struct range_map *map, uint64_t address)
{
    size_t low = 0, high = map->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (map->spans[middle].range.end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct span range_map_first(const struct range_map *map, struct range within)
{
    size_t index = search(map, within.start);
    if (index == map->count)
        return (struct span){within, 0};
    struct span next = map->spans[index];
    bool is_inside = next.range.start <= within.start;
    within.end = smaller(within.end, is_inside ? next.range.end : next.range.start);
    return (struct span){within, is_inside ? next.value : 0};
}

bool range_map_has_room(const struct range_map *map)
{
    return map->count + SPARE_SPANS < COUNT_OF(map->spans);
}

static void splice(struct range_map *map, size_t first, size_t end, const struct span *spans,
                   size_t count)
{
    size_t tail = map->count - end;
    struct span *to = map->spans + first + count, *from = map->spans + end;
    for (size_t i = 0; to != from && i < tail; i++) {
        size_t at = to < from ? i : tail - 1 - i;
        to[at] = from[at];
    }
    for (size_t i = 0; i < count; i++)
        map->spans[first + i] = spans[i];
    map->count = first + count + tail;
}

static size_t append(struct span *spans, size_t count, struct span span)
{
    if (!span.value || range_is_empty(span.range))
        return count;
    struct span *last = count ? &spans[count - 1] : NULL;
    if (last && last->value == span.value && last->range.end == span.range.start)
        last->range.end = span.range.end;
    else
        spans[count++] = span;
    return count;
}

void range_map_set(struct range_map *map, struct range range, unsigned value)
{
    // All that overlap it or touch it give way to three at most.
    size_t first = range.start ? search(map, range.start - 1) : 0, end = first, count = 0;
    while (end < map->count && map->spans[end].range.start <= range.end)
        end++;
    struct span spans[3], before = {0}, after = {0};
    if (first < end) {
        before = map->spans[first];
        after = map->spans[end - 1];
    }
    before.range.end = range.start;
    after.range.start = range.end;
    count = append(spans, count, before);
    count = append(spans, count, (struct span){range, value});
    splice(map, first, end, spans, append(spans, count, after));
}
