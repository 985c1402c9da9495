// An input being mutated, and the havoc operators that do it.
#pragma once

#include "base/random.h"
#include "exec/executor.h"
#include "fields/edit.h"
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

    // With a map, insertions and deletions keep its relations true, or are not made.
    const struct field_map *fields;       // or NULL
    struct field_map *own_fields;         // a copy to change, which `fields` becomes when it must
    const struct field_map *donor_fields; // or NULL
    uint32_t donor_focus;                 // where the donor has something new; or 0
};

// Opens a gap of unprotected bytes. NULL if there is no room, or if the map forbids it.
uint8_t *mutant_insert(struct mutant *mutant, struct insertion insertion);
bool mutant_cut(struct mutant *mutant, struct byte_range cut);

// These are for a mutant with a map.
struct mapped_input mutant_mapped(struct mutant *mutant);
// Any field or, with a focus, one near it. May give NULL.
const struct format_field *mutant_draw_field(struct mutant *mutant);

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
