#include "sandbox/named_paths.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/variables.h"

struct paths {
    char **items; // NULL-terminated
    size_t count, capacity;
};

static void add(struct paths *paths, const char *path)
{
    if (!path || *path != '/')
        return;
    RESERVE(paths->items, paths->capacity, paths->count + 2);
    paths->items[paths->count++] = format_string("%s", path);
}

static void add_list(struct paths *paths, const char *list, const char *separators)
{
    char *entries = format_string("%s", list ? list : "");
    for (char *rest = entries; rest;)
        add(paths, strsep(&rest, separators));
    free(entries);
}

char **named_paths(const struct scratch *scratch, const char *program)
{
    struct paths paths = {0};
    add(&paths, program);
    for (size_t i = 0; i < scratch->stand_ins->count; i++)
        add(&paths, stand_ins_source(scratch->stand_ins, i));
    for (char *const *argument = scratch->arguments; *argument; argument++) {
        const char *ends[ARGUMENT_PATHS];
        argument_paths(*argument, ends);
        for (size_t i = 0; i < COUNT_OF(ends); i++)
            add(&paths, ends[i]);
    }
    add_list(&paths, variable_value(scratch->environment, "LD_LIBRARY_PATH"), ":;");
    add_list(&paths, variable_value(scratch->environment, "LD_PRELOAD"), ": ");
    return paths.items;
}
