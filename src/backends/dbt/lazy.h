// A second translated target beside the main executor, with a fork server and a code cache of its
// own. It is started by its first batch, so one that is never used costs nothing.
//
// The two never run at once, and so they share the scratch directory: the target sees the same
// paths under both, and takes the same branches.
#pragma once

#include "backends/dbt/translated.h"

// It has the edges' client and these, a CLIENT_BIT for each, and resets its target as `*main` does
// at the time. A target that cannot start is an error of the first batch.
struct executor *lazy_executor_open(const struct executor_setup *setup, unsigned clients,
                                    struct executor *const *main);
