// Every option of every command. Help, the man page and completion are made from this table too.
#pragma once

#include "cli/option_values.h"

size_t option_count(void);

// The row that `word` names, and the value attached to it as in -t50 or --reset=fork, if any.
// Of two rows with one name, it is the first that is in `groups`.
const struct option_row *option_find(const char *word, unsigned groups, const char **attached);
