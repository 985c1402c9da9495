// -j: leads a worker on each of several cores, and shows them as one campaign. The workers share
// their finds through the output folder, as any instances do.
#pragma once

#include "campaign/campaign.h"
#include "cli/screen/monitor.h"

// As campaign_run, with the totals of the workers that -j asks for.
bool launcher_run(const struct options *options, struct monitor *monitor,
                  struct campaign_result *result, struct error *error);
