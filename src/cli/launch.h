// One way in which a campaign ran its target, set up again. What was typed wins, and what would
// loosen the sandbox applies only if it was typed.
#pragma once

#include "archive/archive.h"
#include "cli/options.h"

struct launch {
    struct options options;     // as typed, with the campaign's filling the gaps; not to be closed
    const char *directory;      // where the target's relative paths start; NULL is our own
    struct variables variables; // as in struct environment_options
    struct workload workload;   // open; a command adds to its config before launch_start
    struct path_list crashes;   // of its instances; the paths are the archive's
    struct path_list hangs;     // likewise
    char *key;                  // the same for launches that do the same

    const struct options *typed;
    struct options stored;
    // What `options` points to, if it had to change.
    char **command, **writable, *sysroot, *input_file, *sidecars, *start_input;
    const char *usual_name; // of a file, for its extension; or NULL
    char *notes;            // lines for the user, until the first start
    struct error obstacle;  // why it cannot start; or empty
};

// The launch points into both arguments, and must not move.
void launch_open(struct launch *launch, const struct options *typed,
                 const struct archive_setup *setup);
void launch_close(struct launch *launch);

// Makes it that instance's.
void launch_add(struct launch *launch, const struct archive_instance *instance);

// As workload_start, with the time-out that was typed or else a patient one. It is an error if
// neither the folder nor the user names a target. Our working directory stays as it is.
bool launch_start(struct launch *launch, struct error *error);
