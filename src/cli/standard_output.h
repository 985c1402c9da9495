// Our stdout. stdio remembers that a write has failed, but not why.
#pragma once

#include "base/error.h"

struct standard_output {
    int failure; // the errno of the first write that failed, or 0
};

// Puts a stream that keeps the cause in the place of `stdout`. The struct must not move.
void standard_output_open(struct standard_output *output);
// Results that did not reach stdout are a failure, unless the reader has left, as `head` does.
bool standard_output_close(struct standard_output *output, struct error *error);
