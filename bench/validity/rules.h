// The ways to protect an entry's validation bytes from one and the same mutation.
#pragma once

#include "fuzz/greyone/taint.h"
#include "fuzz/neuzz/surrogate.h"

enum rule {
    RULE_NONE,
    RULE_EQUATION, // the paper's equation 2, with one draw for each mutant
    RULE_OURS,     // whatever the host does in a campaign
    RULE_LOCK,     // a byte whose fitness is above the threshold never changes
    RULE_AUTHORS,  // as in their published code for NEUZZ
    RULE_COUNT,
};

struct mutation {
    enum {
        MUTATION_PUSH,
        MUTATION_CUT,
        MUTATION_INSERTION,
        MUTATION_GUIDED,
    } kind;
    const struct byte_gradient *bytes; // for NEUZZ's three: those that are pushed, or the place
    uint32_t count;
    int distance;
    const struct taint *taint; // for GreyOne's
    struct random random;      // for its remaining choices
};

// Analyses the round's entry twice: as a campaign does, which gives it its protection, and with the
// authors' coarser intervals.
bool analyse(struct byte_report *authors, struct round *round, struct error *error);

// The mutant of the round's entry, which is valid until the next call. Where the host would drop
// the mutant, this is the entry itself.
struct input mutant_under(enum rule rule, const struct mutation *mutation,
                          const struct byte_report *authors, const struct round *round);
