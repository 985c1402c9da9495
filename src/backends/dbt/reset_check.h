// Checks that restoring in place gives what forking gives.
#pragma once

#include "exec/executor.h"

// Runs a sample of the inputs both ways on a translated executor. It restores from then on if the
// two agree; if not, it says why and forks.
bool reset_check(struct executor *executor, struct request request, const struct input *inputs,
                 size_t count, struct error *error);
