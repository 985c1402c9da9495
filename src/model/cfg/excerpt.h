// Blocks as a person reads them: their instructions, and the strings that they mention.
#pragma once

#include "model/cfg/cfg.h"

enum {
    EXCERPT_MAX_LINES = 3,
    CLUES_MAX = 3,
};

struct excerpt_line {
    uint64_t address;
    char text[128]; // Intel syntax; may hold a symbol, and so any bytes
};

struct excerpt {
    struct excerpt_line lines[EXCERPT_MAX_LINES];
    size_t count;
    const struct cfg_block *call; // whose result is tested; or NULL
    bool reads_global;
    uint64_t constant; // that something is compared with; or 0
};

// The instructions that decide where a block goes: the one that sets the flags, what it takes its
// value from if that is near, and the branch.
struct excerpt excerpt_of_decision(const struct cfg *cfg, uint32_t index);

// Its symbol, demangled, or sub_ADDRESS as a disassembler would call it. The caller frees it.
char *function_label(const struct function *function);

// What tells most about code without a name. A zeroed struct has no clues.
struct clues {
    const char *strings[CLUES_MAX]; // in the image; the first that read like words
    size_t string_count;
    const char *calls[CLUES_MAX]; // the first imports
    size_t call_count;
};

void clues_gather(struct clues *clues, const struct cfg *cfg, uint32_t index);
