// The input around a layer. Its lengths, offsets and checksums that depend on the layer are
// recognised by their values, and follow when the layer gets other contents.
#pragma once

#include "fuzz/layers/layer.h"

// Zeroed, it is closed.
struct container {
    struct input input;
    const struct encoded_span *layer;
    struct relation *relations; // in the order of their places
    size_t count, capacity;
    uint8_t *rebuilt;
    size_t rebuilt_capacity;
};

// `is_bold` takes every number for a length or an offset that could be one, with no other evidence.
// The input and the layer must outlive the container.
void container_open(struct container *self, struct input input, const struct encoded_span *layer,
                    bool is_bold);
void container_close(struct container *self);

// The input with these decoded bytes in the layer. It lasts until the next call.
struct input container_rebuild(struct container *self, struct input plain);
