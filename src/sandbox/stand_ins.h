// Props: stand-ins in the scratch directory for what the target's arguments name in ours, so that
// relative paths keep working as typed. A small file is copied, which lets the target overwrite it
// without harm; anything else gets a symbolic link.
#pragma once

#include <stddef.h>
#include <sys/stat.h>

#include "base/error.h"

enum {
    // Bytes. Covers what a target writes for the largest input, and is copied back in a
    // millisecond.
    PROP_COPY_LIMIT = 4 << 20
};

static inline bool props_would_copy(const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_size <= PROP_COPY_LIMIT;
}

// A zeroed struct is an empty set.
struct scratch_props {
    struct prop *items;
    size_t count, capacity;
};

// Adds a prop for the first component of `path`, if it is relative and we have such an entry in
// `home`, our working directory. The first prop of a name wins.
void props_add(struct scratch_props *props, const char *home, const char *path, bool may_copy);

// Likewise under any name, for the file at the absolute path `original`.
void props_add_as(struct scratch_props *props, const char *name, const char *original,
                  bool may_copy);
// Adds props for the paths that `argument` may hold: all of it, or what follows "=", a one-letter
// option or a leading "@"; and its words, or those of the script that it names. Returns the
// argument to pass on, which the caller frees. It differs only for a path that starts with "../",
// which no prop can serve and which is made absolute.
char *props_add_argument(struct scratch_props *props, const char *home, const char *argument,
                         bool may_copy);
void props_close(struct scratch_props *props);

bool props_include(const struct scratch_props *props, const char *name);

// Puts into the open directory each prop that is missing there or was changed.
bool props_place(struct scratch_props *props, int directory, struct error *error);

// The path of the file that `name` in the open directory is an unchanged copy of, or NULL.
const char *props_original(const struct scratch_props *props, int directory, const char *name);
