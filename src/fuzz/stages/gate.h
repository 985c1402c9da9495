// A stage that runs another one, but only in some rounds.
#pragma once

#include "fuzz/round.h"

struct gate {
    struct stage stage;
    struct stage *inner;
    bool (*is_open)(struct gate *self, const struct round *round);
    void (*after)(struct gate *self, const struct round *round); // if it was open; may be NULL
};

// `size` is that of a struct that begins with the gate, and whose rest starts as zeros.
struct stage *gate_stage(struct stage *inner,
                         bool (*is_open)(struct gate *self, const struct round *round),
                         size_t size);
