// What the system tests of the harness share.
#pragma once

#include "tests/harness/support.h"
#include "tests/system/command.h"

// `run` on the file `in`; the arguments are TARGET ARGS.
#define CALL(function, ...) TRUZZ("run", "-i", "in", "--function", function, "--", __VA_ARGS__)
// A repeatable campaign from `seeds` to `out`.
#define FUZZ(execs, ...) TRUZZ("-i", "seeds", "-o", "out", "-s", "1", "-E", execs, __VA_ARGS__)

// Expects status 0 and exactly this on stdout, and closes the result.
void expect_output(struct result result, const char *text);
// Likewise, with these words somewhere in it.
void expect_output_with(struct result result, const char *words);

// Runs the line that follows `marker` in a shell, which has truzz-pt on its PATH.
struct result run_line_after(const char *text, const char *marker);

// Copies the guest to ./stripped.
void strip_guest(const char *name);
// A call of one of its functions there, by address. It lasts until the next.
const char *stripped_call(const char *name, const char *symbol, const char *arguments);
