// One instance of a campaign, joined to its target, its directory, its peers and its audience.
#pragma once

#include "campaign/display.h"
#include "cli/options.h"

struct session_result {
    struct campaign_stats stats; // of the whole campaign; its corpus is empty if it never began
    bool has_crash;              // this run saved a crash, or saw a saved one crash again
};

// Starts the campaign or resumes it, and fuzzes until a limit or a request to stop. The result is
// valid even after a failure.
bool session_run(const struct options *options, struct campaign_options strategy,
                 struct audience *audience, struct session_result *result, struct error *error);
