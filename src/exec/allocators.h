// --allocator: the functions of a program's own allocator, for the heap checker to stand in for.
#pragma once

#include "model/modules.h"

enum {
    MAX_ALLOCATORS = 32
};

// The function of libc's that it is like.
enum allocator_role {
    LIKE_MALLOC,
    LIKE_CALLOC,
    LIKE_REALLOC,
    LIKE_MEMALIGN,
    LIKE_FREE,
};

struct named_allocator {
    const struct module *module;
    uint64_t address;
    enum allocator_role role;
    uint8_t places[2]; // among its arguments, of those that libc's function has
};

struct named_allocators {
    struct named_allocator items[MAX_ALLOCATORS];
    size_t count;
};

// `texts` is a NULL-terminated list of NAME(ARGS), or NULL. `alias` is as for lookup_function.
bool allocators_find(struct named_allocators *allocators, const char *const *texts,
                     const struct module_list *modules, const char *alias, struct error *error);
