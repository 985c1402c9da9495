// Random edits of a text that tend to keep it in its language.
#pragma once

#include "fuzz/dictionary.h"
#include "fuzz/text/fragments.h"

enum {
    MAX_EDIT_BYTES = 1024 // that one edit adds
};

// What edits take their pieces from.
struct sources {
    const struct fragments *learnt;      // from entries
    const struct fragments *constants;   // the strings in the target's files
    const struct dictionary *dictionary; // or NULL
    struct random *random;
};

// Puts `with` in place of `size` bytes at `at`.
struct text_change {
    uint32_t at, size, with_size;
    uint8_t with[MAX_EDIT_BYTES];
};

// Draws one change. False if it does not fit the text, this time.
bool text_draw_change(const struct text *text, const struct sources *sources,
                      struct text_change *change);
