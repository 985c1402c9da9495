// One fuzzer's own directory, OUT/NAME: claimed, locked, and written a whole file at a time.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/draft.h"
#include "base/error.h"

struct instance {
    char *path;
    int fd;           // holds the lock
    size_t made_from; // the length of the shortest prefix of `path` that we created, or 0
    bool is_new;      // we created the directory itself
};

// Makes the directory and its parents, if need be, and locks it. A failure leaves nothing to close.
bool instance_open(struct instance *instance, const char *output, const char *name,
                   struct error *error);
void instance_close(struct instance *instance);

// Whether a fuzzer, ours or AFL's, holds the directory at `path`.
bool instance_is_busy(const char *path);

// Empties the directory, and removes the folders that instance_open made. In one that was there
// before, hidden files stay: they may be the user's. It still needs closing.
void instance_erase(const struct instance *instance);

// Names are relative to the directory. A reader sees all of a write or none of it.
bool instance_make_folder(const struct instance *instance, const char *name, struct error *error);
bool instance_append(const struct instance *instance, const char *name, const void *data,
                     size_t size, struct error *error);
// A `durable` file is on the disk before it has its name, which takes milliseconds.
bool instance_write(const struct instance *instance, const char *name, const void *data,
                    size_t size, bool durable, struct error *error);

// Finishes the draft, writes it likewise, and frees it.
bool instance_write_draft(const struct instance *instance, const char *name, struct draft *draft,
                          struct error *error);
// As file_read, for regular files only.
bool instance_read(const struct instance *instance, const char *name, size_t limit, uint8_t **data,
                   size_t *size, struct error *error);
// Fails if the folder has been removed.
bool instance_check_folder(const struct instance *instance, const char *name, struct error *error);
// Cuts an unfinished line off the end of a file. False if no line is left.
bool instance_keep_whole_lines(const struct instance *instance, const char *name);
