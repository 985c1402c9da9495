// From what the user typed to a campaign's configuration.
#pragma once

#include "cli/options.h"

// It points into the options.
struct campaign_config options_campaign(const struct options *options);
