// The shell command that shows a bug again.
#pragma once

#include "audit/triage/diagnosis.h"
#include "exec/harness.h"

// It is for the selected context, and `sidecars` is as in struct run_line.
// `directory` is where the target's relative paths start, or NULL. The command is printable, works
// from where we are, and is freed by the caller.
char *reproducer_line(const struct harness *harness, const char *directory, const char *input,
                      const char *sidecars, const struct diagnosis *diagnosis);
