// What a campaign left on the disk, for the commands that look at it afterwards. It only reads.
#pragma once

#include <stddef.h>

#include "archive/archive_setup.h"

// In byte order, and spelled from the folder as the user typed it.
struct path_list {
    char **items;
    size_t count, capacity;
};

// Adds the paths of `others`, which stay theirs.
void path_list_borrow(struct path_list *list, const struct path_list *others);

struct archive_instance {
    char *path;
    char *name; // such as "default"
    struct path_list queue, crashes, unconfirmed, hangs;
    struct archive_setup setup;
};

struct archive {
    char *root;                         // as typed, without a final slash
    struct archive_instance *instances; // at least one, in order of name
    size_t count, capacity;
    bool is_plain; // no campaign: the files of a folder tree, or one file, are listed as crashes
    bool crashed_before;        // the files that are listed as crashes were saved as such
    struct omissions omissions; // what could not be listed or read

    const struct archive_setup *setup; // of the first instance that names its target
};

// `path` is an output folder of truzz-pt or AFL++, one instance in it, that instance's crashes/,
// any other folder, or a file.
bool archive_open(struct archive *archive, const char *path, struct error *error);
void archive_close(struct archive *archive);

// Fails if the archive is plain. That may be for want of permission, which is then the error.
bool archive_check_campaign(const struct archive *archive, const struct log *log,
                            struct error *error);

size_t archive_crash_count(const struct archive *archive);
