// From seeds to a first queue, a time-out, and the first findings.
#pragma once

#include "fuzz/evaluator.h"

// As campaign_dry_run.
bool dry_run(struct judge *judge, const struct seed_source *seeds, struct error *error);
