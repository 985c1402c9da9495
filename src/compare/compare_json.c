// A comparison as JSON. docs/reference.md describes the keys.
#include <jansson.h>
#include <math.h>
#include <stdlib.h>

#include "archive/omissions_json.h"
#include "base/json_text.h"
#include "compare/compare.h"

enum {
    FORMAT_VERSION = 1,
    DIGITS = 6, // significant ones, in a real number
};

static json_t *count(size_t value)
{
    return json_integer((json_int_t)value);
}

static json_t *real(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *overlap(struct overlap counts)
{
    return json_pack("{so so so}", "both", count(counts.both), "only_a", count(counts.only[0]),
                     "only_b", count(counts.only[1]));
}

static json_t *collisions(struct collisions figures)
{
    static const char *const bases[] = {[COLLISIONS_IMPOSSIBLE] = "impossible",
                                        [COLLISIONS_INFERRED] = "inferred",
                                        [COLLISIONS_ESTIMATED] = "estimated"};
    return json_pack("{ss so so}", "basis", bases[figures.basis], "hidden_edges",
                     real(figures.hidden), "estimated_hidden_in_64k",
                     real(figures.hidden_if_classic));
}

static json_t *side(const struct comparison *comparison, int which)
{
    const struct compare_side *one = &comparison->sides[which];
    json_t *only_new = json_array();
    for (size_t i = 0; i < one->input_count; i++)
        if (comparison_only_new(comparison, i, which))
            json_array_append_new(only_new, json_text(comparison->plan->inputs->items[i].path));
    // clang-format off
    return json_pack("{so ss ss so so so so so so so so so so}",
        "command", json_text(one->command),
        "trace", one->trace,
        "reset", one->reset,
        "edges", count(one->edge_count),
        "paths", count(one->paths),
        "new_inputs", count(one->new_inputs),
        "crashes", count(one->outcomes[OUTCOME_CRASH]),
        "hangs", count(one->outcomes[OUTCOME_HANG]),
        "lost", count(one->outcomes[OUTCOME_LOST]),
        "map_size", one->map_size ? count(one->map_size) : json_null(),
        "collisions", collisions(one->collisions),
        "execs_per_second", real(one->execs_per_second),
        "only_new", only_new);
    // clang-format on
}

static json_t *agreement(const struct comparison *comparison)
{
    // clang-format off
    return json_pack("{so so so so so so so so so so so}",
        "edges", comparison->edges_match_up ? overlap(comparison->edges) : json_null(),
        "outcomes_differ", count(comparison->outcomes_differ),
        "inputs_compared", count(comparison->ranks.count),
        "new_inputs", overlap(comparison->new_inputs),
        "rank_correlation", real(comparison->ranks.correlation),
        "path_length_correlation", real(comparison->path_lengths.correlation),
        "inputs_analysed", count(comparison->analysed_inputs),
        "bytes_analysed", count(comparison->fitness.count),
        "fitness_correlation", real(comparison->fitness.correlation),
        "fitness_mean_difference", real(comparison->mean_fitness_difference),
        "protected_bytes", overlap(comparison->protected_bytes));
    // clang-format on
}

static json_t *observation(const struct observation *seen)
{
    static const char *const outcomes[] = {[OUTCOME_EXIT] = "exit",
                                           [OUTCOME_CRASH] = "crash",
                                           [OUTCOME_HANG] = "hang",
                                           [OUTCOME_LOST] = "lost"};
    bool has_code = seen->outcome == OUTCOME_EXIT || seen->outcome == OUTCOME_CRASH;
    return json_pack("{ss so so so sb}", "outcome", outcomes[seen->outcome], "code",
                     has_code ? json_integer(seen->code) : json_null(), "edges", count(seen->edges),
                     "rank", count(seen->rank), "new", seen->is_new);
}

static json_t *inputs(const struct comparison *comparison)
{
    const struct seed_list *files = comparison->plan->inputs;
    json_t *list = json_array();
    for (size_t i = 0; i < files->count; i++)
        json_array_append_new(list, json_pack("{so so so}", "path", json_text(files->items[i].path),
                                              "a", observation(&comparison->sides[0].seen[i]), "b",
                                              observation(&comparison->sides[1].seen[i])));
    return list;
}

void comparison_print_json(const struct comparison *comparison, FILE *out)
{
    json_t *root = json_pack("{si so so so so so}", "version", FORMAT_VERSION, "a",
                             side(comparison, 0), "b", side(comparison, 1), "agreement",
                             agreement(comparison), "inputs", inputs(comparison), "not_examined",
                             omissions_as_json(comparison->plan->omissions));
    json_print(out, root, JSON_REAL_PRECISION(DIGITS));
}
