// A campaign's copies of the files that its target wants beside the input.
#pragma once

#include "exec/contexts.h"
#include "store/instance.h"

// Fills the context's folder, unless that is there. What is too large to copy is linked.
bool sidecars_save(const struct instance *instance, const struct input_context *context,
                   struct error *error);
