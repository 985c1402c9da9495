// The shell command that shows a bug again.
#pragma once

#include "exec/harness.h"

// `directory` is where the target's relative paths start, or NULL. The command is printable, works
// from where we are, and is freed by the caller.
char *reproducer_line(const struct harness *harness, const char *directory, const char *input,
                      bool needs_checker);
