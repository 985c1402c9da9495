// The variables that a campaign's target gets when it is run again: the campaign's, unless the user
// has plainly asked for others. They never enter our own environment.
#pragma once

#include "archive/archive_setup.h"
#include "cli/options.h"

// Fills an empty list. `here` is our directory, and `notes` takes whole lines for the user.
bool launch_variables_gather(struct variables *variables, const struct options *typed,
                             const struct archive_setup *setup, const char *here, FILE *notes,
                             struct error *error);

// Adds those of our own that the started target has inherited and may read, so that the list is all
// that another shell needs.
void launch_variables_complete(struct variables *variables, const struct target *target);
