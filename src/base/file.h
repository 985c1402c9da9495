// Whole files in and out.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

// Reads a file of at most `limit` bytes. The caller frees `*data`, which ends in an uncounted NUL.
bool file_read(const char *path, size_t limit, uint8_t **data, size_t *size, struct error *error);

// The text of one of a campaign's own files, which the caller frees. NULL if it is missing,
// unreadable or too large, or is no regular file: a pipe would keep us waiting.
char *file_read_record(const char *folder, const char *name, size_t limit);

// Whether the path leads to a regular file.
bool file_is_regular(const char *path);

// Whether another process would find in it what we have read. A pipe has nothing left by then, and
// /dev/stdin is not the same file.
bool file_can_be_read_again(const char *path);

// Whether both paths lead to one file that exists.
bool file_is_same(const char *path, const char *other);

// Writes everything, across short writes and interruptions. Failure leaves the cause in errno.
bool file_write_all(int fd, const void *data, size_t size);

// A new file that can be executed and sealed; or -1, with the cause in errno.
int file_in_memory(const char *name);

// Gives `path` these contents and mode 0600. A reader sees the old file or the new one.
bool file_replace(const char *path, const void *data, size_t size, struct error *error);

// Writes a file that the user has named, which may be a link, a pipe or a device. A failure leaves
// no part of the data in a file, and an earlier file whole wherever it could have been replaced.
bool file_publish(const char *path, const void *data, size_t size, struct error *error);

// The first executable file of that name in a list such as PATH, which may be NULL; or NULL. A
// relative folder starts at `home`. The caller frees it.
char *file_find_program(const char *name, const char *folders, const char *home);

// `path`, starting at `home` if it is relative. The caller frees it.
char *file_anchor(const char *path, const char *home);
