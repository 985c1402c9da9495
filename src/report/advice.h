// What may get a campaign past a one-way branch, going by the instructions that decide it.
#pragma once

#include "base/figures.h"
#include "report/blockers.h"

// A sentence without its capital or its full stop. The caller frees it.
char *advice_for(const struct blocker *blocker);

// Whether it tests only that an allocation or a system call has worked.
bool is_error_handling(const struct blocker *blocker);

// `never jumps`, `always jumps` or `never takes case 3`.
struct figure blocker_habit(const struct blocker *blocker);

// The deciding instructions, and the quoted clues, each on one line. The caller frees them.
char *blocker_decision(const struct blocker *blocker);
char *clues_line(const struct clues *clues);

// A string of the target's without the spaces and line ends that lay it out. The caller frees it.
char *clue_squeezed(const char *text);
