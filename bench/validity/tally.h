// Runs mutants, and counts for each rule what becomes of them. Nothing is queued.
#pragma once

#include <string.h>

#include "fuzz/feedbacks/places.h"
#include "rules.h"

struct share {
    uint32_t all, valid;
};

struct counts {
    struct share changed;
    struct share unchanged;  // these are not run: they fare as their entry did
    struct share of_valid;   // the changed mutants of valid entries
    struct novelty coverage; // the corpus's, and that of the mutants which exited
};

// Set the pointers and open the batch, and zero the rest.
struct tally {
    struct runner *runner;
    struct places *error_sites;
    struct input entry; // of which the mutants are; flush before it changes
    bool entry_is_valid;
    struct counts counts[RULE_COUNT];
    struct batch waiting;
    unsigned rules[BATCH_MAX_INPUTS]; // a bit for each that has made this waiting input
};

static inline bool inputs_are_equal(struct input a, struct input b)
{
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

bool is_valid(struct places *error_sites, const struct run *run);

// Sets the counts to 0, and the coverage to the corpus's.
void tally_reset(struct tally *tally, const struct novelty *corpus);
void tally_close(struct tally *tally);

bool tally_add(struct tally *tally, enum rule rule, struct input mutant, struct error *error);
// Runs the inputs that wait.
bool tally_flush(struct tally *tally, struct error *error);
