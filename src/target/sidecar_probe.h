// Finds the files beside an input that the target wants, by watching what it looks for in vain.
#pragma once

#include "target/target.h"

// Adds them to `context`, which has none and is like the one that the scratch directory is in.
// The directory may be left in any.
bool sidecar_probe(struct target *target, const char *path, struct input input,
                   struct input_context *context, struct error *error);
