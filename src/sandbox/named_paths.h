// The files of ours that a command names, which a target under --sysroot may need to see.
#pragma once

#include "sandbox/scratch.h"

// The absolute paths in the arguments, in the loader's lists and behind the stand-ins, after that
// of the program, which may be NULL. They need not exist. Gives NULL for none; words_free frees the
// rest.
char **named_paths(const struct scratch *scratch, const char *program);
