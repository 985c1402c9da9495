// Gives each address a small number, which is 0 until it is set.
#pragma once

#include "runtime/bare.h"

struct range_map {
    size_t count;
    struct span {
        struct range range;
        unsigned value;
    } spans[2048]; // those that are not 0, in rising order
};

// The longest span that starts where `within` does, and stays inside it.
struct span range_map_first(const struct range_map *map, struct range within);
// Whether it can be set a few more times.
bool range_map_has_room(const struct range_map *map);
void range_map_set(struct range_map *map, struct range range, unsigned value);

// The loop's body may change the map.
#define FOR_EACH_SPAN(name, map, within)                                                           \
    for (struct span name = range_map_first(map, within); !range_is_empty((name).range);           \
         (name) = range_map_first(map, (struct range){(name).range.end, (within).end}))
