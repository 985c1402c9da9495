// What triage does for each bug, once its inputs are known.
#pragma once

#include "triage/replayer.h"
#include "triage/triage.h"

// Runs one of the bug's inputs several times. It comes to stand for the bug if it is the first to
// be nominated, or steadier than the one that does.
bool bug_nominate(struct bug *bug, size_t index, const struct diagnosis *diagnosis,
                  struct replayer *replayer, struct error *error);

// Minimises and stores that input if the setup has an output folder, and spells the command.
bool bug_make_reproducer(struct bug *bug, struct replayer *replayer,
                         const struct triage_setup *setup, struct error *error);

// Fills in the backtraces and the title.
void bug_describe(struct bug *bug, struct symbols *symbols);
void bug_close(struct bug *bug);
