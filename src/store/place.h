// Which directories hold a campaign, and where one goes if the user does not say.
#pragma once

#include "base/error.h"
#include "base/log.h"

#define DEFAULT_INSTANCE "default"
#define TARGET_FILE      "target"
#define FUNCTION_FILE    "function"
#define CHANGES_FILE     "changes"
#define FORMAT_LINE      "truzz-pt campaign 1\n"

enum occupant {
    OCCUPANT_NONE,
    OCCUPANT_CAMPAIGN, // ours or AFL's
    OCCUPANT_NEWER,    // a campaign in a later version of our format
    OCCUPANT_OTHER,
};

// What the instance directory at `path` holds.
enum occupant place_occupant(const char *path);

// Refuses our campaign at `path` if its `cmdline` names a program with another file name.
bool place_check_program(const char *path, const char *program, struct error *error);

// Refuses our campaign at `path` if it had another --function. `may_change` allows any but none.
bool place_check_function(const char *path, const char *function, bool may_change,
                          struct error *error);

// The first of truzz-out, truzz-out-2, ... that is free, or whose campaign has this target, these
// arguments and this function, which may be NULL. The caller frees it.
char *place_default_output(char *const *target, const char *function, const struct log *log);
