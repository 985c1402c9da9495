// A child takes over its parent's map, and so needs no probes of its own.
#pragma once

#include "fields/map.h"

// Takes each span from what its field now says. A relation that no longer fits the input becomes
// a plain number. Returns whether anything has changed.
bool field_map_reread(struct field_map *map, struct input input);

// Turns the parent's map into the child's, where the edit between them is not known. It is taken to
// be changes of bytes, and at most one insertion or deletion. False if the two are too unlike.
bool field_map_inherit(struct field_map *map, struct input parent, struct input child);
