// From the files of an earlier run to the corpus and the known faults that it had.
#pragma once

#include "fuzz/evaluator.h"
#include "fuzz/resume_state.h"

// As fuzzer_resume, without the checkpoint. The campaign's first seeds set the pace again.
bool resume(struct evaluator *evaluator, const struct resume_state *resume_state,
            struct error *error);
