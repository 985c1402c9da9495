// The shell commands that show a bug again.
#pragma once

#include "target/target.h"
#include "triage/diagnosis.h"

// It is for the selected context, and `sidecars` is as in struct run_line.
// `directory` is where the target's relative paths start, or NULL. The command is printable, works
// from where we are, and is freed by the caller.
char *reproducer_line(const struct target *target, const char *directory, const char *input,
                      const char *sidecars, const struct diagnosis *diagnosis);

// Likewise, for gdb on a core file of this program, which may be NULL.
char *debugger_line(const struct target *target, const char *directory, const char *program,
                    const char *core);
