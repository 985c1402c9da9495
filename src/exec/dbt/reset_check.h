// Checks that restoring in place gives what forking gives.
#pragma once

#include "exec/executor.h"

enum reset_verdict {
    RESTORE_AGREES,
    RESTORE_DIFFERS,
    RESTORE_NEVER_POSSIBLE, // every run did something that cannot be undone
};

// Runs a sample of the inputs both ways on a translated executor, and leaves it restoring.
bool reset_check(struct executor *executor, const struct input *inputs, size_t count,
                 enum reset_verdict *verdict, struct error *error);
