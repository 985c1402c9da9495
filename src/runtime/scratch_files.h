// Files and folders that the guest makes in its scratch directory. They stay in memory, where they
// are part of the snapshot, until a call needs them on disk. From then on the kernel has them, and
// the fuzzer sweeps the directory after the run.
#pragma once

#include "runtime/thread.h"

enum {
    SCRATCH_NAME_BYTES = 192,
    SCRATCH_PATH_BYTES = PATH_BYTES + SCRATCH_NAME_BYTES,
    MAX_SCRATCH_BYTES = 4 << 20, // of one file; beside writing more, a sweep costs little
};

enum scratch_place {
    OUTSIDE_SCRATCH,
    INSIDE_SCRATCH,
    MAYBE_IN_SCRATCH,
};

struct scratch_node {
    struct scratch_node *next;
    char name[SCRATCH_NAME_BYTES]; // its path within the directory; empty once it is unlinked
    mode_t mode;
    uint32_t number;
    uint32_t descriptions; // that are open
    bool hides_real;       // it is a copy of a file on disk
    struct timespec accessed, modified;
    uint8_t *bytes;
    size_t size, capacity;
    struct lock_call *locks; // latest first
};

struct scratch_files {
    struct scratch_node *first; // a folder comes before the folders in it
    uint32_t made;
    bool is_on_disk;
};

// NULL if there are too many.
struct scratch_node *scratch_files_add(struct guest *guest, const char *name, mode_t mode);
struct scratch_node *scratch_files_find(const struct guest *guest, const char *name);
void scratch_files_unlink(struct guest *guest, struct scratch_node *node);
// False past MAX_SCRATCH_BYTES.
bool scratch_files_resize(struct guest *guest, struct scratch_node *node, uint64_t size);
long scratch_files_open(struct guest *guest, struct scratch_node *node, int flags);
struct stat scratch_files_status(const struct guest *guest, const struct scratch_node *node);
// `address` is that of utimensat's times.
long scratch_files_set_times(const struct guest *guest, struct scratch_node *node,
                             uint64_t address);

// Writes the absolute path of a name, and gives it.
char *scratch_files_path(char path[SCRATCH_PATH_BYTES], const char *name);
void scratch_files_put_on_disk(struct guest *guest);
