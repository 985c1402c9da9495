// One instance of a campaign, joined to its target, its directory, its peers and its display.
#pragma once

#include "campaign/display.h"
#include "cli/options.h"

struct campaign_result {
    struct fuzzer_stats stats; // of the whole campaign; its corpus is empty if it never began
    bool has_crash;            // this run saved a crash, or saw a saved one crash again
};

// Starts the campaign or resumes it, and fuzzes until a limit or a request to stop. The result is
// valid even after a failure.
bool campaign_run(const struct options *options, struct fuzzer_options strategy,
                  struct display *display, struct campaign_result *result, struct error *error);
