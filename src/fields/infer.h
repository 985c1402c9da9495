// Infers the fields of an input from how the target's path and comparisons answer changes to it.
#pragma once

#include "exec/executor.h"
#include "fields/map.h"

// How the target is run. The run need only stay valid until the next call. False ends the
// inference, with what it has by then.
struct field_oracle {
    bool (*run)(struct field_oracle *self, struct input input, bool wants_operands,
                struct run *run);
    float floor; // Lp: the least probability that protection gives a field
};

// Adds to the map, whose fields are taken as known. The input has at most MAX_MAPPED_SIZE bytes.
// False if it does not itself run to an exit or a crash.
bool fields_infer(struct field_map *map, struct input input, struct field_oracle *oracle);
