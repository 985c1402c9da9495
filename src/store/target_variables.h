// The part of our environment that bears on a target, and the file `environment` that keeps it.
#pragma once

#include <stdio.h>

#include "base/variables.h"

#define ENVIRONMENT_FILE "environment"

#define LOCALE_VARIABLES "LANG LANGUAGE LC_*"
// Those that a login sets, so that their being set does not show that a user meant them.
#define LOGIN_VARIABLES LOCALE_VARIABLES " HOME PATH TZ"

struct target;

// Adds the variables that loaders, locales and run-times read, and unless `target` is NULL those
// that the target's command, files or libraries name. Secrets are left out, and so is all else,
// which could be one.
void target_variables_choose(struct variables *chosen, const struct target *target);

void target_variables_write(FILE *out, const struct variables *variables);
// False if the text is damaged, or of another version.
bool target_variables_parse(struct variables *variables, const char *text);
