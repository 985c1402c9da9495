// Tells what a call is for by the name that its module imports. The name holds whatever the loader
// binds to it, lazily or through an IFUNC.
#pragma once

#include "instrument/cmplog/shared.h"
#include "instrument/cmplog/sites.h"
#include "translate/instruction.h"

struct callee {
    enum site_form form;
    union cmp_map_request request; // but for the site
};

// A zeroed struct is ready for use.
struct callees {
    struct map imports; // the address of a GOT entry to an index into the table of functions
    struct map modules; // those whose imports have been read
    struct map stubs;   // the jumps in a PLT, whose callers are watched in their place
};

void callees_close(struct callees *callees);

// What a call or a tail call enters, or NULL if that is of no interest.
const struct callee *callees_find(struct callees *callees, const struct space *space,
                                  const struct instruction *branch);
