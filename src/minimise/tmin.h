// Writes the shortest and plainest input that does what a given one does.
#pragma once

#include "target/workload.h"

struct tmin_options {
    const char *input, *output;
    bool edges_only; // hit counts do not matter
    bool keep_hang;  // and fail if there is none
};

// The workload is open, and has no inputs yet.
bool tmin_run(struct workload *workload, const struct tmin_options *options, struct error *error);
