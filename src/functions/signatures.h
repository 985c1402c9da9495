// The arguments with which --function could repeat an observed call on other inputs.
#pragma once

#include "exec/observed_calls.h"
#include "functions/candidates.h"

// Fills the candidate's signatures. False if there is none, since the call got nothing of the input
// that can be replaced.
bool signatures_derive(struct candidate *candidate, const struct observed_call *call);
