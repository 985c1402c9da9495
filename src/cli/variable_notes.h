// What a user is told about our environment before a target starts.
#pragma once

#include <stdbool.h>

#include "base/log.h"

// Names the AFL_ variables that we do not obey, and the secrets that no target gets.
void variable_notes_log(const struct log *log);

// Whether AFL's code inside a target reads the variable: its run-time, or a library of its own.
bool variable_is_for_afl_run_time(const char *name);
