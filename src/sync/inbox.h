// A folder that another program fills with inputs. The kernel names each new file, so the folder
// is read only at first, and when it has changed unannounced, as on a network file system.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

// Set `path`, `numbered` and `next_id`, and zero the rest.
struct inbox {
    char *path;
    bool numbered;    // an AFL queue, which is read in order of ids; otherwise any name will do
    uint32_t next_id; // of a numbered one: the lowest id that has not been listed

    int watch;              // inotify's; 0 or -1 for none
    struct stat seen;       // the folder, at the last look
    bool announced, stale;  // since then: the kernel told of a file; we may have missed one
    struct timespec newest; // of another: the latest change to a file that has been listed
    uint64_t next_scan_us;

    char **names; // listed, and from `taken` on not yet handed out
    size_t count, taken, capacity;
};

// Checks for files that were not announced. `notices` is an inotify descriptor, or -1.
void inbox_look(struct inbox *inbox, int notices);
// The kernel says that this file is now whole.
void inbox_announce(struct inbox *inbox, const char *name);
// The name of the next new file, valid until any other call; or NULL.
const char *inbox_take(struct inbox *inbox);

void inbox_close(struct inbox *inbox);
