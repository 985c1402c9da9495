// From seeds to a first queue, a time-out, and the first findings.
#pragma once

#include "fuzz/evaluator.h"

// As fuzzer_dry_run.
bool dry_run(struct evaluator *evaluator, const struct seed_source *seeds, struct error *error);
