// What --function says, as a plan whose functions are known only by their names.
//
//     calls     = statement {";" statement}
//     statement = VARIABLE "=" argument | [VARIABLE "="] NAME ["(" [argument {"," argument}] ")"]
#pragma once

#include "abi/driver.h"
#include "base/error.h"

struct signature {
    struct plan plan;
    uint32_t text_size;
    struct callee_name {
        char *name;
        // A demangled name may end in parentheses too. This is why they hold no arguments, or
        // empty.
        struct error why_whole;
    } callees[MAX_STEPS];
    bool keeps_arguments; // the first call has a `_`
    unsigned inputs;      // a bit for each enum step_kind that gives the input
};

// The caller closes it, even after a failure.
bool signature_parse(struct signature *signature, const char *text, struct error *error);
void signature_close(struct signature *signature);

// Gives the text's offset in the plan.
bool signature_add_text(struct signature *signature, const char *text, uint32_t *offset,
                        struct error *error);
