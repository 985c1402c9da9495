#include <criterion/criterion.h>

#include "base/random.h"
#include "runtime/range_map.h"

enum {
    ADDRESSES = 64,
    VALUES = 3,
    CHANGES = 20000
};

static void expect_like(const struct range_map *map, const unsigned *values)
{
    size_t spans = 0;
    uint64_t end = 0;
    struct range all = {0, ADDRESSES};
    FOR_EACH_SPAN (span, map, all) {
        cr_assert_eq(span.range.start, end);
        for (; end < span.range.end; end++)
            cr_assert_eq(values[end], span.value);
        cr_assert(end == ADDRESSES || values[end] != span.value, "a span is as long as it can be");
        spans += span.value != 0;
    }
    cr_assert(end == ADDRESSES && spans == map->count);
}

Test(range_map, agrees_with_an_array)
{
    static struct range_map map;
    unsigned values[ADDRESSES] = {0};
    struct random random = {0};
    for (int i = 0; i < CHANGES; i++) {
        uint32_t start = random_below(&random, ADDRESSES), value = random_below(&random, VALUES);
        uint32_t end =
            start + 1 + random_below(&random, 1 + random_below(&random, ADDRESSES - start));
        range_map_set(&map, (struct range){start, end}, value);
        for (uint32_t at = start; at < end; at++)
            values[at] = value;
        expect_like(&map, values);
    }
}
