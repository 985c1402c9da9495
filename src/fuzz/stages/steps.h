// AFL's deterministic mutations, as a table: each step has some variants at every position.
#pragma once

#include "exec/executor.h"
#include "fuzz/dictionary.h"

struct step_site {
    struct input input;
    uint32_t at;
    const struct dictionary *dictionary; // or NULL
};

// What to write at a site.
struct patch {
    uint8_t bytes[TOKEN_MAX_SIZE];
    uint32_t size;
    bool has_value, big_endian; // for the file name
    int32_t value;
};

struct step {
    const char *name;  // AFL's, for op:
    uint32_t width;    // of what it changes, in bits for flips and otherwise in bytes
    uint32_t variants; // 0 is one for each token of the dictionary
    bool inserts;
    // False if the variant does not fit here, or another step makes the same input.
    bool (*make)(const struct step *step, struct step_site site, uint32_t variant,
                 struct patch *patch);
};

// The first step inverts single bytes, which shows where the others are worth their time.
extern const struct step steps[];
extern const uint32_t step_count;

uint32_t step_variants(const struct step *step, const struct dictionary *dictionary);
