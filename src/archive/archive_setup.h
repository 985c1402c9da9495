// How one instance of a campaign ran its target, as its records tell. Nothing in them is trusted.
#pragma once

#include "archive/omissions.h"
#include "base/variables.h"

// Each pointer is NULL if it is not known.
struct archive_setup {
    char **target;        // TARGET ARGS, with @@ in place; NULL-terminated
    char **invocation;    // the fuzzer's whole command line; likewise
    bool is_ours;         // that fuzzer was truzz-pt
    char *directory;      // its working directory, if that is still there
    char *start_input;    // the path of the one that it stored
    struct variables afl; // the AFL_ variables that it had
    bool has_environment; // AFL++ and the first truzz-pt record no other variables
    struct variables environment;
};

// A record that is there but cannot be read goes to `omissions`.
void archive_setup_read(struct archive_setup *setup, const char *instance,
                        struct omissions *omissions);
void archive_setup_close(struct archive_setup *setup);
