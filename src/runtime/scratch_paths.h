// Calls that name a path in the scratch directory, served from scratch_files.h where they can be.
#pragma once

#include "runtime/descriptors.h"
#include "runtime/scratch_files.h"

struct scratch_path {
    enum scratch_place place;
    bool ends_in_slash;
    char name[SCRATCH_NAME_BYTES]; // if it is inside
    struct scratch_node *node;     // or NULL
};

// `base` is the descriptor that a relative path starts from, or AT_FDCWD.
void scratch_paths_locate(struct guest *guest, int base, const char *text,
                          struct scratch_path *path);
// `after` points to the arguments after the first path. May give SYSCALL_NOT_SERVED.
long scratch_paths_serve(struct guest *guest, const struct syscall *call, const uint64_t *after,
                         const struct scratch_path *first, const struct scratch_path *second);
// For bind.
long scratch_paths_make_socket(struct guest *guest, const struct scratch_path *path);
// Whether the kernel could answer wrongly about this path while some files are in memory.
bool scratch_paths_need_disk(const struct guest *guest, const struct scratch_path *path);

// After the working directory has changed.
void scratch_paths_note_directory(struct guest *guest);
