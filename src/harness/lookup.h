// Finds the function that a user has named.
#pragma once

#include "model/modules.h"

struct found_function {
    const struct module *module;
    uint64_t address;
    bool indirect;
};

// `name` is a symbol, a demangled name with or without its parameters, or MODULE+0xADDRESS. The
// first module that has it wins, as with the loader, and `alias` is another name for the very
// first. A failure names the nearest functions.
bool lookup_function(const struct module_list *modules, const char *alias, const char *name,
                     struct found_function *found, struct error *error);
