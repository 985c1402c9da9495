// Tries the edits that would reach an entry's goals. Protection is no bar to them, as the bytes
// that byte analysis protects are the very ones that checks read.
#pragma once

#include "fuzz/i2s/goals.h"

// Room for two edited copies of an entry, kept from one attempt to the next. It starts as zeros.
struct attempt_buffers {
    uint8_t *bytes;
    size_t capacity;
};

// `log` is the entry's.
bool attempt_goals(struct round *round, struct operand_log log, const struct goals *goals,
                   struct attempt_buffers *buffers, struct error *error);
