// One instance of a campaign, joined to its target, its directory, its peers and its display.
#pragma once

#include "campaign/display.h"
#include "exec/config.h"
#include "sync/nats/access.h"

enum {
    MAX_INSTANCE_NAME = 50 // characters, as in AFL++
};

struct instance_name {
    char text[MAX_INSTANCE_NAME + 1]; // empty if not given
    bool is_main;                     // -M rather than -S
};

// Only the target's command and the fuzzer's defaults are needed. Lists end in NULL, or are NULL.
struct campaign_config {
    struct target_config target;
    struct fuzzer_options fuzzer;
    bool keeps_host;  // the user chose it, so it is every worker's
    bool is_follower; // a worker of -j that leaves it to the first to explain a stall

    const char *seeds;    // a file or a folder; NULL for the built-in samples
    const char *output;   // NULL for the usual folder
    const char *baseline; // the bugs that are no reason to stop; or NULL
    bool must_resume;
    const char *const *dictionaries;
    const char *grammar;           // a path, or the name of a built-in one
    const char *mutator_libraries; // as in AFL_CUSTOM_MUTATOR_LIBRARY
    bool custom_mutators_only;

    struct instance_name instance;
    const char *const *foreign; // folders of other fuzzers
    struct cluster_access cluster;

    char *const *invocation; // the command line that the campaign's records name; or NULL
};

struct campaign_result {
    struct fuzzer_stats stats; // of the whole campaign; its corpus is empty if it never began
    bool has_crash; // this run saved a crash, or saw a saved one again, that is not in the baseline
};

// Starts the campaign or resumes it, and fuzzes until a limit or a request to stop. The result is
// valid even after a failure.
bool campaign_run(const struct campaign_config *config, struct display *display,
                  struct campaign_result *result, struct error *error);
