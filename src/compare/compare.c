#include "compare/compare.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "compare/correlation.h"

static void pairs_open(struct pairs *pairs, size_t capacity)
{
    *pairs = (struct pairs){
        .values = {allocate(capacity, sizeof(double)), allocate(capacity, sizeof(double))}};
}

static void pairs_close(struct pairs *pairs)
{
    free(pairs->values[0]);
    free(pairs->values[1]);
}

static void pairs_add(struct pairs *pairs, double a, double b)
{
    pairs->values[0][pairs->count] = a;
    pairs->values[1][pairs->count++] = b;
}

static void overlap_add(struct overlap *overlap, bool in_a, bool in_b)
{
    overlap->both += in_a && in_b;
    overlap->only[0] += in_a && !in_b;
    overlap->only[1] += in_b && !in_a;
}

// Addresses in two builds have nothing to do with each other, even if the files have one name.
static void match_edges(struct comparison *comparison)
{
    const struct compare_side *a = &comparison->sides[0], *b = &comparison->sides[1];
    comparison->edges_match_up =
        a->edge_names && b->edge_names && strcmp(a->command, b->command) == 0;
    if (!comparison->edges_match_up)
        return;
    for (size_t i = 0, j = 0; i < a->edge_count || j < b->edge_count;) {
        int order = i == a->edge_count   ? 1
                    : j == b->edge_count ? -1
                                         : strcmp(a->edge_names[i], b->edge_names[j]);
        overlap_add(&comparison->edges, order <= 0, order >= 0);
        i += order <= 0;
        j += order >= 0;
    }
}

static bool both_exit(const struct observation *a, const struct observation *b)
{
    return a->outcome == OUTCOME_EXIT && b->outcome == OUTCOME_EXIT;
}

static bool end_differently(const struct observation *a, const struct observation *b)
{
    if (a->outcome == OUTCOME_LOST || b->outcome == OUTCOME_LOST)
        return false;
    return a->outcome != b->outcome || (a->outcome != OUTCOME_HANG && a->code != b->code);
}

static void match_inputs(struct comparison *comparison)
{
    struct pairs *ranks = &comparison->ranks, *lengths = &comparison->path_lengths;
    size_t count = comparison->plan->inputs->count;
    pairs_open(ranks, count);
    pairs_open(lengths, count);
    for (size_t i = 0; i < count; i++) {
        const struct observation *a = &comparison->sides[0].seen[i],
                                 *b = &comparison->sides[1].seen[i];
        comparison->outcomes_differ += end_differently(a, b);
        if (!both_exit(a, b))
            continue;
        overlap_add(&comparison->new_inputs, a->is_new, b->is_new);
        pairs_add(ranks, a->rank, b->rank);
        pairs_add(lengths, a->edges, b->edges);
    }
    ranks->correlation = correlation_spearman(ranks->values[0], ranks->values[1], ranks->count);
    lengths->correlation =
        correlation_spearman(lengths->values[0], lengths->values[1], lengths->count);
}

static void match_bytes(struct comparison *comparison)
{
    const struct seed_list *inputs = comparison->plan->inputs;
    const struct observation *a = comparison->sides[0].seen, *b = comparison->sides[1].seen;
    size_t total = 0;
    for (size_t i = 0; i < inputs->count; i++)
        total += a[i].fitness && b[i].fitness ? inputs->items[i].size : 0;

    struct pairs *fitness = &comparison->fitness;
    pairs_open(fitness, total);
    float threshold = comparison->plan->analysis.threshold;
    double difference = 0;
    for (size_t i = 0; i < inputs->count; i++) {
        if (!a[i].fitness || !b[i].fitness)
            continue;
        comparison->analysed_inputs++;
        for (size_t byte = 0; byte < inputs->items[i].size; byte++) {
            float x = a[i].fitness[byte], y = b[i].fitness[byte];
            pairs_add(fitness, x, y);
            overlap_add(&comparison->protected_bytes, x > threshold, y > threshold);
            difference += fabsf(x - y);
        }
    }
    fitness->correlation = correlation_pearson(fitness->values[0], fitness->values[1], total);
    comparison->mean_fitness_difference = total ? difference / (double)total : NAN;
}

void comparison_open(struct comparison *comparison, const struct compare_side sides[2],
                     const struct compare_plan *plan)
{
    *comparison = (struct comparison){.plan = plan, .sides = sides};
    match_edges(comparison);
    match_inputs(comparison);
    match_bytes(comparison);
}

void comparison_close(struct comparison *comparison)
{
    pairs_close(&comparison->ranks);
    pairs_close(&comparison->path_lengths);
    pairs_close(&comparison->fitness);
}

bool comparison_only_new(const struct comparison *comparison, size_t input, int side)
{
    const struct observation *here = &comparison->sides[side].seen[input],
                             *there = &comparison->sides[!side].seen[input];
    return both_exit(here, there) && here->is_new && !there->is_new;
}
