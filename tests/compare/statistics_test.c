#include <math.h>

#include <criterion/criterion.h>

#include "base/random.h"
#include "compare/collisions.h"
#include "compare/correlation.h"

#define SERIES(...) ((const double[]){__VA_ARGS__})

Test(correlation, pearson_measures_a_straight_line)
{
    cr_expect_float_eq(correlation_pearson(SERIES(1, 2, 3), SERIES(5, 7, 9), 3), 1, 1e-12);
    cr_expect_float_eq(correlation_pearson(SERIES(1, 2, 3), SERIES(1, 3, 2), 3), 0.5, 1e-12);
    cr_expect_float_eq(correlation_pearson(SERIES(1, 2, 3), SERIES(3, 2, 1), 3), -1, 1e-12);
}

Test(correlation, spearman_measures_order_and_averages_ties)
{
    cr_expect_float_eq(correlation_spearman(SERIES(3, 1, 2), SERIES(900, 0, 1), 3), 1, 1e-12);
    // The places are 0.5, 0.5, 2, 3 and 0, 1.5, 1.5, 3.
    cr_expect_float_eq(correlation_spearman(SERIES(0, 0, 4, 9), SERIES(1, 2, 2, 3), 4), 3.75 / 4.5,
                       1e-12);
}

Test(correlation, a_constant_series_has_none)
{
    cr_expect(isnan(correlation_pearson(SERIES(0.1, 0.1, 0.1), SERIES(1, 2, 3), 3)));
    cr_expect(isnan(correlation_spearman(SERIES(1), SERIES(1), 1)));
    cr_expect(isnan(correlation_spearman(SERIES(1), SERIES(1), 0)));
}

Test(collisions, estimates_match_edges_hashed_at_random)
{
    enum {
        SLOTS = 65536,
        EDGES = 20000,
        TOLERANCE = 200 // edges; about four standard deviations
    };
    static bool used[SLOTS];
    struct random random = {1};
    size_t filled = 0;
    for (int edge = 0; edge < EDGES; edge++) {
        bool *slot = &used[random_below(&random, SLOTS)];
        filled += !*slot;
        *slot = true;
    }
    double hidden = (double)(EDGES - filled);
    cr_expect_eq(collisions_of(filled, SLOTS).basis, COLLISIONS_ESTIMATED);
    cr_expect_float_eq(collisions_of(filled, SLOTS).hidden, hidden, TOLERANCE);
    cr_expect_float_eq(collisions_of(EDGES, 0).hidden_if_classic, hidden, TOLERANCE);
}

Test(collisions, only_a_hashed_map_hides_edges)
{
    cr_expect_eq(collisions_of(20000, 0).basis, COLLISIONS_IMPOSSIBLE);
    cr_expect_eq(collisions_of(20000, 30067).basis, COLLISIONS_INFERRED);
    cr_expect_eq(collisions_of(20000, 30067).hidden, 0);
    cr_expect_eq(collisions_of(0, 65536).hidden, 0);
    cr_expect(isnan(collisions_of(65536, 65536).hidden));
}
