// What a campaign left on the disk, for the commands that look at it afterwards. It only reads.
#pragma once

#include <stddef.h>

#include "base/error.h"

// In byte order, and spelled from the folder as the user typed it.
struct path_list {
    char **items;
    size_t count, capacity;
};

struct archive_instance {
    char *path;
    char *name; // such as "default"
    struct path_list queue, crashes, unconfirmed, hangs;
};

struct archive {
    char *root;                         // as typed, without a final slash
    struct archive_instance *instances; // at least one, in order of name
    size_t count, capacity;
    bool is_plain; // no campaign: the files of a folder tree, or one file, are listed as crashes

    // How the first instance that tells was run. Each is NULL if it is not known.
    char **target;     // TARGET ARGS, with @@ in place; NULL-terminated
    char **invocation; // the fuzzer's whole command line; likewise
    bool is_ours;      // that fuzzer was truzz-pt
    char *directory;   // its working directory, if that is still there
};

// `path` is an output folder of truzz-pt or AFL++, one instance in it, that instance's crashes/,
// any other folder, or a file.
bool archive_open(struct archive *archive, const char *path, struct error *error);
void archive_close(struct archive *archive);

size_t archive_crash_count(const struct archive *archive);
