// Stand-ins in the scratch directory for what the target's arguments name in ours, so
// that relative paths keep working as typed. A small file is copied, which lets the target
// overwrite it without harm; anything else gets a symbolic link.
#pragma once

#include <stddef.h>
#include <sys/stat.h>

#include "base/error.h"

enum {
    // Bytes. Covers what a target writes for the largest input, and is copied back in a
    // millisecond.
    STAND_IN_COPY_LIMIT = 4 << 20
};

static inline bool stand_ins_would_copy(const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_size <= STAND_IN_COPY_LIMIT;
}

// A zeroed struct is an empty set.
struct stand_ins {
    struct stand_in *items;
    size_t count, capacity;
};

// Adds a stand-in for the first component of `path`, if it is relative and we have such an entry in
// `home`, our working directory. The first stand-in of a name wins.
void stand_ins_add(struct stand_ins *stand_ins, const char *home, const char *path, bool may_copy);

// Likewise under any name, for the file at the absolute path `original`.
void stand_ins_add_as(struct stand_ins *stand_ins, const char *name, const char *original,
                      bool may_copy);
// Adds stand-ins for the paths that `argument` may hold: all of it, or what follows "=", a
// one-letter option or a leading "@"; and its words, or those of the script that it names. Returns
// the argument to pass on, which the caller frees. It differs only for a path that starts with
// "../", which no stand-in can serve and which is made absolute.
char *stand_ins_add_argument(struct stand_ins *stand_ins, const char *home, const char *argument,
                             bool may_copy);
void stand_ins_close(struct stand_ins *stand_ins);

bool stand_ins_include(const struct stand_ins *stand_ins, const char *name);
// The absolute path of what the stand-in at `index` stands for.
const char *stand_ins_source(const struct stand_ins *stand_ins, size_t index);

enum {
    ARGUMENT_PATHS = 4
};

// The ends of an argument that may be paths, as listed above. One that it lacks is empty.
void argument_paths(const char *argument, const char *paths[ARGUMENT_PATHS]);

// Puts into the open directory each stand-in that is missing there or was changed.
bool stand_ins_place(struct stand_ins *stand_ins, int directory, struct error *error);

// The path of the file that `name` in the open directory is an unchanged copy of, or NULL.
const char *stand_ins_original(const struct stand_ins *stand_ins, int directory, const char *name);
