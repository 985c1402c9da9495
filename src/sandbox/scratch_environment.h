// The target's environment: ours without its secrets, with what AFL++ would add, made to work from
// another directory.
#pragma once

#include "base/error.h"

// A zeroed struct suits a campaign.
struct environment_options {
    bool keeps_panics; // those of Go and Rust read and end as they do from a shell
    // What a replay gives the target over all else, and its reproduce line shows: NAME=VALUE up to
    // a NULL; or NULL.
    char *const *assignments;
    const char *preload;        // one more library, ahead of the user's; or NULL
    const char *input_path;     // for the driver; or NULL
    const char *input_variable; // set to nothing, for each run to fill in; or NULL
};

// A NULL-terminated list for a target that works in `directory` while we work in `home`.
char **environment_open(const struct environment_options *options, const char *home,
                        const char *directory, struct error *error);
void environment_close(char **environment);
