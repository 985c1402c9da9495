// Copies few and small files that cover all that a corpus covers.
#pragma once

#include "target/workload.h"

struct cmin_options {
    const char *input;  // a folder, or a campaign's
    const char *output; // a new or empty folder, which a failure leaves as it was
    bool edges_only;    // hit counts do not matter
    bool only_crashes, any_outcome;
};

// The workload is open, and has no inputs yet.
bool cmin_run(struct workload *workload, const struct cmin_options *options, struct error *error);
