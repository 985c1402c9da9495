// Writes and reads a dialogue, whose layout is in abi/session.h.
#pragma once

#include <stddef.h>

#include "abi/session.h"
#include "base/input.h"

// A zeroed struct is empty. Its owner frees `bytes`.
struct dialogue {
    uint8_t *bytes;
    size_t size, capacity;
    size_t last; // where the last part starts
};

struct dialogue_turn {
    bool is_from_target;
    struct input bytes;
};

void dialogue_add(struct dialogue *dialogue, struct dialogue_turn turn);
// As dialogue_add, but lengthens the last part if that came from the same side.
void dialogue_extend(struct dialogue *dialogue, struct dialogue_turn turn);

// Steps through the parts, from an `*offset` of 0. One that claims too many bytes is cut.
bool dialogue_next(struct input dialogue, uint32_t *offset, struct dialogue_turn *turn);
