// The inputs that a command starts from: the user's files, or our own samples.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/input.h"
#include "base/log.h"

struct seed_file {
    char *path;       // as the user would type it; a sample has only a name
    const char *name; // the last part of `path`
    uint8_t *data;    // or NULL, if it is read on demand
    uint32_t size;
};

enum {
    SEEDS_HELD = 40 // at most, of those that are read on demand
};

// The files that were last read on demand, in a ring.
struct held_seeds {
    struct input items[SEEDS_HELD];
    size_t first, count, bytes;
};

// A zeroed struct is an empty list.
struct seed_list {
    struct seed_file *items;
    size_t count, capacity;
    size_t skipped; // files of a tree that had contents and could not be added
    size_t bytes;   // of `data`, over the items
    struct held_seeds held;
};

struct seed_limits {
    uint32_t max_size; // bytes
    bool allow_empty;
    bool on_demand;     // the caller gets all contents from seeds_read
    const char *except; // a folder that is left out of a tree; or NULL
};

// Adds the file at `path`, which may be a pipe.
bool seeds_load_file(struct seed_list *list, const char *path, struct seed_limits limits,
                     struct error *error);

// Adds a file, or the regular files of a folder tree in byte order of their names. Within a tree,
// links are followed, each folder is read once, hidden folders are left out, and a file that
// cannot serve is named and skipped. It is an error if nothing is left.
bool seeds_load(struct seed_list *list, const char *path, struct seed_limits limits,
                const struct log *log, struct error *error);

// The contents of a file. They stay valid for the next SEEDS_HELD - 1 calls, but not past a call
// that comes when they and those read since have BATCH_FULL_BYTES. So a batch's inputs all do.
const uint8_t *seeds_read(struct seed_list *list, size_t index, struct error *error);
// Puts files of one extension together, and otherwise keeps their order.
void seeds_group(struct seed_list *list);
// Takes over `data`.
void seeds_add(struct seed_list *list, const char *path, uint8_t *data, size_t size);
void seeds_close(struct seed_list *list);

// The extension, without its dot, that most seeds have; NULL if most have none. It points into the
// list. Among equals the first in byte order wins.
const char *seeds_extension(const struct seed_list *list);
