#include "fuzz/entry_fields.h"

#include <stdlib.h>

#include "base/memory.h"
#include "fields/inherit.h"
#include "fuzz/corpus.h"

struct shared_fields {
    struct field_map map;
    uint32_t users;
};

const struct field_map *entry_fields(const struct entry *entry)
{
    return entry->fields ? &entry->fields->map : NULL;
}

void entry_set_fields(struct entry *entry, struct field_map map)
{
    entry_drop_fields(entry);
    entry->fields = duplicate(&(struct shared_fields){map, 1}, sizeof *entry->fields);
}

void entry_inherit_fields(struct entry *child, const struct entry *parent,
                          const struct field_map *mutated)
{
    if ((!mutated && !parent->fields) || child->size > MAX_MAPPED_SIZE)
        return;
    struct field_map map = {0};
    field_map_copy(&map, mutated ? mutated : entry_fields(parent));
    bool is_in_place = !mutated && child->size == parent->size;
    if (!mutated && !is_in_place &&
        !field_map_inherit(&map, entry_input(parent), entry_input(child))) {
        field_map_close(&map);
    } else if (field_map_reread(&map, entry_input(child)) || !is_in_place) {
        entry_set_fields(child, map);
    } else {
        field_map_close(&map);
        child->fields = parent->fields;
        child->fields->users++;
    }
}

void entry_drop_fields(struct entry *entry)
{
    if (entry->fields && --entry->fields->users == 0) {
        field_map_close(&entry->fields->map);
        free(entry->fields);
    }
    entry->fields = NULL;
}
