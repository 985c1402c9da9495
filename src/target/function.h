// A target whose functions are called in place of its main.
#pragma once

#include "target/target.h"

// Before the scratch directory: opens the harness, if the target is to have one.
bool function_choose(struct target *target, struct error *error);
// After it: finds the functions and makes the driver, for which the target may have to run.
bool function_prepare(struct target *target, struct error *error);
// Notes what the user may not expect.
void function_describe(const struct target *target);
