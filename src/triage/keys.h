// What a bug is known by in another build of its program. Unlike marks, keys depend on no address,
// no line number of debug information and no module's name, and they cost a look at all the code.
#pragma once

#include "triage/symbols.h"

struct key_list {
    uint64_t items[32];
    size_t count;
};

// Two bugs with a key of their place in common are the same. The first gives a bug its id.
// A key of their surroundings, which is their function or their basic block, only suggests that.
struct keys {
    struct key_list place, surroundings;
};

// Adds those of one diagnosis, as far as there is room.
void keys_find(struct keys *keys, const struct diagnosis *diagnosis, struct symbols *symbols);

void key_list_add(struct key_list *list, uint64_t key);
bool key_lists_meet(const struct key_list *a, const struct key_list *b);
