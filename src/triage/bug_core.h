// A bug's core file, and the command that opens it.
#pragma once

#include "triage/replayer.h"
#include "triage/triage.h"

// Runs the bug's input again, and writes the file to the setup's output folder. If it cannot be
// had, that is logged, and is no failure.
bool bug_make_core(struct bug *bug, struct replayer *replayer, const struct triage_setup *setup,
                   struct error *error);
