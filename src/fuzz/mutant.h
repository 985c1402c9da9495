// An input being mutated, and the havoc operators that do it.
#pragma once

#include "base/random.h"
#include "exec/executor.h"
#include "fuzz/dictionary.h"

enum {
    MAX_ADDEND = 35 // AFL's: the furthest that arithmetic moves a value
};

struct mutant {
    uint8_t *data;       // with room for `max_size` bytes
    uint8_t *protection; // likewise, and moved along with the bytes; NULL protects nothing
    uint32_t size;
    uint32_t min_size, max_size; // 1 <= min_size <= size <= max_size
    struct random *random;
    const struct dictionary *dictionary; // or NULL
    struct input donor;                  // another entry to copy from; may be empty
    uint32_t focus, radius;              // operators start this near `focus`; 0 is anywhere
    bool is_session;
};

enum operator_trait {
    OPERATOR_RESIZES = 1 << 0,
    OPERATOR_ON_BLOCKS = 1 << 1, // copies, fills or deletes a stretch of any length
};

struct havoc_operator {
    const char *name;
    uint32_t weight; // its share of the draws
    unsigned traits; // of enum operator_trait
    // False, with nothing changed, if it does not fit this mutant or protection rejects it.
    bool (*apply)(struct mutant *mutant);
};

extern const struct havoc_operator havoc_operators[];
extern const size_t havoc_operator_count;
