// The field maps of entries. Most children have their parent's very map, so maps are shared, and
// never changed once an entry has them.
#pragma once

#include "fields/map.h"

struct entry;

// NULL if it has none.
const struct field_map *entry_fields(const struct entry *entry);

// Takes over the map, in place of the one that the entry has.
void entry_set_fields(struct entry *entry, struct field_map map);

// Gives a child the map that its mutation left, if that is known, or else one made from its
// parent's. It may end up with none.
void entry_inherit_fields(struct entry *child, const struct entry *parent,
                          const struct field_map *mutated);

void entry_drop_fields(struct entry *entry);
