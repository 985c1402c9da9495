// What a command should have examined and could not. A result with any is no clean one.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/log.h"
#include "base/map.h"

// Where in a campaign's folder an omission lies, since not every command needs every part.
enum archive_part {
    PART_QUEUE = 1 << 0,
    PART_CRASHES = 1 << 1,
    PART_UNCONFIRMED = 1 << 2,
    PART_SETUP = 1 << 3,   // the records of how the target was run
    PART_FIGURES = 1 << 4, // fuzzer_stats and causes
    PART_PLOT = 1 << 5,
    PART_HANGS = 1 << 6,
    PART_ANY = (1 << 7) - 1,
};

struct omission {
    char *path;
    char *why;      // printable: the cause and the remedy
    unsigned parts; // of enum archive_part
};

// A zeroed struct is an empty list. No path occurs twice.
struct omissions {
    struct omission *items;
    size_t count, capacity;
    struct map paths; // their hashes
};

void omissions_add(struct omissions *list, const char *path, unsigned parts, const char *why);
// `cause` is an errno.
void omissions_add_unreadable(struct omissions *list, const char *path, unsigned parts, int cause);
// Adds those of `others` that lie in any of these parts.
void omissions_take(struct omissions *list, const struct omissions *others, unsigned parts);
void omissions_close(struct omissions *list);

// Reads an input of up to `limit` bytes, which the caller frees, or else adds it to the list.
bool omissions_read_input(struct omissions *list, const char *path, uint32_t limit, uint8_t **data,
                          size_t *size);

// Fails unless the list is empty. The error names the first, and the log some more.
bool omissions_check(const struct omissions *list, const struct log *log, struct error *error);
