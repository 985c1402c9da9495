// Where an entry differs from its parent. What made it new lies there, and the fields beside that
// are the likeliest to be read by the code that it has reached.
#pragma once

#include "exec/executor.h"

enum {
    MAX_CHANGES = 4
};

struct changes {
    uint32_t at[MAX_CHANGES]; // none is past the end; a sample, if there are more
    uint32_t count;
};

// Bytes that are close together are one change. Inputs of different sizes have two: the first
// difference from the front, and the first from the back.
struct changes changes_between(struct input parent, struct input child);

// Follows the deletion of `size` bytes.
void changes_cut(struct changes *changes, uint32_t at, uint32_t size);
