// How far two views of one corpus agree, and the three ways of showing it.
#pragma once

#include <stdio.h>

#include "compare/compare_side.h"

// A number from each side, for each of some inputs or bytes.
struct pairs {
    double *values[2];
    size_t count;
    double correlation; // NAN if there is none
};

// How many of some things both sides have, and how many only one has.
struct overlap {
    size_t both, only[2];
};

// But for `edges` and `outcomes_differ`, this is over the inputs that exit on both sides.
struct comparison {
    const struct compare_plan *plan;
    const struct compare_side *sides; // two

    bool edges_match_up; // both name theirs by address, in the same program
    struct overlap edges;
    size_t outcomes_differ; // inputs that end in different ways; a lost run is not counted
    struct overlap new_inputs;
    struct pairs ranks, path_lengths; // by Spearman

    size_t analysed_inputs;
    struct pairs fitness; // by Pearson
    double mean_fitness_difference;
    struct overlap protected_bytes; // whose fitness is above the plan's threshold
};

void comparison_open(struct comparison *comparison, const struct compare_side sides[2],
                     const struct compare_plan *plan);
void comparison_close(struct comparison *comparison);

// Whether the input exits on both sides, and is new on this one alone.
bool comparison_only_new(const struct comparison *comparison, size_t input, int side);

void comparison_print_text(const struct comparison *comparison, FILE *out);
void comparison_print_html(const struct comparison *comparison, FILE *out);
void comparison_print_json(const struct comparison *comparison, FILE *out);
