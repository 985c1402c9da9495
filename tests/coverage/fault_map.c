#include <criterion/criterion.h>

#include "coverage/fault_map.h"
#include "sets.h"

Test(census, a_run_is_new_by_an_extra_edge_or_a_missing_common_one)
{
    struct census census = {0};
    cr_assert(census_is_new(&census, (struct edge_set){0}));
    census_add(&census, EDGES({0, 1}, {1, 1}, {2, 1}));
    cr_assert_not(census_is_new(&census, EDGES({0, 50}, {1, 1}, {2, 1})));
    cr_assert(census_is_new(&census, EDGES({0, 1}, {1, 1}, {2, 1}, {3, 1})));
    cr_assert(census_is_new(&census, EDGES({0, 1}, {1, 1})));

    census_add(&census, EDGES({0, 1}, {3, 1}));
    cr_assert_not(census_is_new(&census, EDGES({0, 1}, {1, 1})));
    cr_assert(census_is_new(&census, EDGES({1, 1}, {3, 1})));
    census_close(&census);
}
