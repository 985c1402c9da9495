// Inputs that must be run again, but not now: there is no time, or their context is not selected.
#pragma once

#include "fuzz/fuzzer.h"

struct held_input {
    struct input input;
    struct origin origin;
    uint32_t context;
};

// A zeroed struct is empty.
struct backlog {
    struct held_input *items;
    size_t count, capacity;
    size_t bytes;
};

// Copies the input and the text in its origin. False if the backlog is full.
bool backlog_add(struct backlog *backlog, struct input input, struct origin origin,
                 uint32_t context);
// Hands over the oldest input of the context, for held_input_close.
bool backlog_take(struct backlog *backlog, uint32_t context, struct held_input *held);
void held_input_close(struct held_input *held);
void backlog_close(struct backlog *backlog);
