// -j: leads a worker on each of several cores, and shows them as one campaign. The workers share
// their finds through the output folder, as any instances do.
#pragma once

#include "campaign/campaign.h"

// As campaign_run, with the totals of so many workers; 0 is one for each free core.
bool launcher_run(const struct campaign_config *config, unsigned jobs, struct display *display,
                  struct campaign_result *result, struct error *error);
