// What --function says, as a plan whose functions are known only by their names.
//
//     calls     = statement {";" statement}
//     statement = VARIABLE "=" argument | [VARIABLE "="] NAME ["(" [argument {"," argument}] ")"]
#pragma once

#include "harness/plan.h"

struct signature {
    struct plan plan;
    char *callees[MAX_STEPS]; // their names
    bool keeps_arguments;     // the first call has a `_`
};

// Gives NULL on failure.
struct signature *signature_open(const char *text, struct error *error);
// Takes NULL too.
void signature_close(struct signature *signature);
