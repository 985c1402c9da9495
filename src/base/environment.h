// Settings in our own environment.
#pragma once

#include "base/error.h"

// Whether the variable is set, to anything but "" or "0".
bool environment_flag(const char *name);
// Leaves `*value` as it is if the variable is unset or empty.
bool environment_number(const char *name, long least, long most, long *value, struct error *error);
