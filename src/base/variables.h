// A list of environment variables, as it is put together for a target.
#pragma once

#include <stddef.h>

#include "base/error.h"

// A zeroed struct is an empty list. No name occurs twice.
struct variables {
    char **items; // NAME=VALUE; NULL-terminated once there is one
    size_t count, capacity;
};

// These copy what they are given, and replace a variable of the same name.
void variables_put(struct variables *variables, const char *assignment);
void variables_set(struct variables *variables, const char *name, const char *value);
void variables_put_all(struct variables *variables, char *const *assignments); // may be NULL
void variables_close(struct variables *variables);

// Adds what these values of AFL_PRELOAD and AFL_TARGET_ENV give to a target. Each may be NULL.
bool variables_put_afl(struct variables *variables, const char *preload, const char *target_env,
                       struct error *error);

// Makes the relative paths in the loader's lists start at `home`.
void variables_anchor(struct variables *variables, const char *home);

// In the rest, a `name` may go on with `=VALUE`, which is ignored.

// The value in a NULL-terminated list, which may itself be NULL; or NULL.
const char *variable_value(char *const *assignments, const char *name);
// Whether one of the shell patterns, which have spaces between them, matches the name.
bool variable_matches(const char *name, const char *patterns);
int variable_name_length(const char *name);
