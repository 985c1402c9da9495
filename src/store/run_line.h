// Shell commands that run a target on one input, with no secret's value in them. `variables` are
// the target's: NAME=VALUE up to a NULL, or NULL. No other program of the command gets them.
#pragma once

#include <stdio.h>

#include "exec/config.h"

struct run_line {
    const struct target_config *options;
    char *const *command; // TARGET ARGS, with @@ in place
    char *const *variables;
    const char *input;
    const char *extension; // that the target must see; or NULL
    const char *sidecars;  // their folder, unless they lie beside the input or its name leads to
                           // them; or NULL
    uint32_t schedule;     // or 0
};

// Whether the target sees the same from run_line_put_plain as from us.
bool run_line_can_be_plain(const struct run_line *line);
void run_line_put_plain(FILE *out, const struct run_line *line);

// `self` is how the shell finds truzz-pt.
void run_line_put_ours(FILE *out, const struct run_line *line, const char *self, bool checks_heap);

// Each variable as NAME=VALUE, with a space before it.
void run_line_put_variables(FILE *out, char *const *variables);
