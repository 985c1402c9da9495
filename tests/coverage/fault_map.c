#include <criterion/criterion.h>

#include "coverage/fault_map.h"
#include "sets.h"

Test(fault_map, a_run_is_new_by_an_extra_edge_or_a_missing_common_one)
{
    struct fault_map fault_map = {0};
    cr_assert(fault_map_is_new(&fault_map, (struct edge_set){0}));
    fault_map_add(&fault_map, EDGES({0, 1}, {1, 1}, {2, 1}));
    cr_assert_not(fault_map_is_new(&fault_map, EDGES({0, 50}, {1, 1}, {2, 1})));
    cr_assert(fault_map_is_new(&fault_map, EDGES({0, 1}, {1, 1}, {2, 1}, {3, 1})));
    cr_assert(fault_map_is_new(&fault_map, EDGES({0, 1}, {1, 1})));

    fault_map_add(&fault_map, EDGES({0, 1}, {3, 1}));
    cr_assert_not(fault_map_is_new(&fault_map, EDGES({0, 1}, {1, 1})));
    cr_assert(fault_map_is_new(&fault_map, EDGES({1, 1}, {3, 1})));
    fault_map_close(&fault_map);
}
