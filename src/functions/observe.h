// A program's candidates: the functions that one run shows to get its input.
#pragma once

#include "functions/candidates.h"
#include "target/workload.h"

// Runs the workload's first input, and leaves its target closed. Fails if that run crashes, hangs
// or ignores the input.
bool observe_program(struct candidates *list, struct workload *workload, struct error *error);
