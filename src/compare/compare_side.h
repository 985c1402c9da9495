// One side of a comparison: what one back end, on one program, sees of a corpus and at what cost.
// It outlives the target that it was measured on, so the two sides never run at once.
#pragma once

#include "archive/omissions.h"
#include "compare/collisions.h"
#include "fuzz/byte_analysis.h"
#include "seeds/seeds.h"
#include "target/target.h"

enum {
    // Bytes. An analysis takes up to two runs for each, so larger inputs are left out of it.
    COMPARE_MAX_ANALYSED_SIZE = 16384
};

// The same for both sides.
struct compare_plan {
    struct seed_list *inputs;          // at least one
    const struct omissions *omissions; // what is missing from the comparison
    struct analysis_options analysis;
    size_t analysed_inputs; // at most this many, spread evenly over the corpus
    uint32_t timing_ms;     // the least time over which speed is measured; 0 leaves it out
};

// One input on one side.
struct observation {
    enum outcome outcome;
    int code;
    uint32_t edges; // after the snapshot
    uint32_t rank;  // how many of those no earlier input had; 0 unless it exits
    bool is_new;    // it has a rank, or a new bucket: a campaign would keep it
    float *fitness; // for each byte, or NULL if it was not analysed
};

struct compare_side {
    char *command;            // as a line for a shell, without secrets
    const char *trace;        // as --trace spells it
    const char *reset;        // likewise
    uint32_t map_size;        // slots under afl, or else 0
    struct observation *seen; // by input
    size_t input_count;

    size_t edge_count; // over all inputs, as `edges` counts them
    char **edge_names; // sorted, such as "nm+1a2b nm+1a40"; NULL under afl
    size_t outcomes[OUTCOME_LOST + 1];
    size_t paths;      // distinct among the inputs that exit, with hit counts in buckets
    size_t new_inputs; // those with `is_new`
    struct collisions collisions;
    double execs_per_second; // NAN if it was not measured
};

// Runs the target, whose reset mode has been chosen. Must be closed even after a failure.
bool compare_side_open(struct compare_side *side, struct target *target, char *const *command,
                       const struct compare_plan *plan, const struct log *log, struct error *error);
void compare_side_close(struct compare_side *side);
