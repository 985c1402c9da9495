// The ELF files in the target's address space, and which of them are traced.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "model/image.h"

// When a module entered the address space.
enum module_role {
    MODULE_EXECUTABLE,
    MODULE_LOADER,
    MODULE_LIBRARY,      // before the executable's entry point
    MODULE_LATE_LIBRARY, // after it, by dlopen
    MODULE_DRIVER,       // ours, and in no list
};

struct module {
    char *path;       // absolute, links resolved
    const char *name; // the file name within `path`
    struct image image;
    enum module_role role;
    uint32_t index; // in the list; an edge's location names a module by it
    bool traced;
    const char *why_not; // a few words for the start-up message, if not traced
};

// --module and --skip-module: NULL-terminated lists of globs, or NULL. A glob is tried on the file
// name, on the library's soname, and (if it holds a slash) on the path.
struct module_filter {
    const char *const *trace; // if given, only these are traced
    const char *const *skip;  // these never are
};

// A zeroed struct with `filter` set is an empty list. Modules never move and are never removed.
struct module_list {
    struct module **items;
    size_t count, capacity;
    struct module_filter filter;
};

// The module for the file at `path`, added with `role` unless the list has it already. By default
// everything is traced but the loader, the C and C++ run-time, and very large late libraries.
// A dynamic loader that is run as a program is still a MODULE_LOADER.
struct module *module_list_add(struct module_list *list, const char *path, enum module_role role,
                               struct error *error);
void module_list_close(struct module_list *list);

// Why a module is not to be traced, in a few words; or NULL.
const char *module_why_not(const struct module *module, const struct module_filter *filter);

bool module_is_sanitizer(const char *name);

// The loaders of glibc and musl both export this hook for debuggers. A static program has it too,
// but exports it only along with everything else.
bool image_is_loader(const struct image *image);
