// The root directory of a target under --sysroot.
#pragma once

#include "sandbox/sandbox.h"

// Gives this process's mount namespace, which must be its own, the root that the options ask for.
// What stays visible keeps its mount attributes.
bool new_root_enter(const struct sandbox *sandbox, struct error *error);
