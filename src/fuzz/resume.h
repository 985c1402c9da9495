// From the files of an earlier run to the corpus and the known faults that it had.
#pragma once

#include "fuzz/evaluator.h"
#include "fuzz/resume_state.h"

// As campaign_resume, without the checkpoint. The campaign's first seeds set the pace again.
bool resume(struct judge *judge, const struct legacy *legacy, struct error *error);
