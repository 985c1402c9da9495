#include <criterion/criterion.h>
#include <stdlib.h>

#include "base/memory.h"
#include "translate/entries.h"

Test(entries, give_the_latest_point_of_each_address)
{
    enum {
        ADDRESSES = 60000,
        POINTS = 100000,
    };
    struct point *points = allocate(POINTS, sizeof *points);
    const struct point **model = allocate(ADDRESSES, sizeof(const struct point *));
    struct entries entries = {0};
    unsigned short seed[3] = {3, 1, 4};
    for (uint32_t index = 0; index < POINTS; index++) {
        size_t offset = (size_t)nrand48(seed) % ADDRESSES;
        points[index].guest = (offset % 2 ? NEAR_ARENA : FAR_ARENA) + offset;
        if (entries_find(&entries, points, points[index].guest) != model[offset])
            cr_assert_fail("point %u", index);
        entries_put(&entries, points, index);
        model[offset] = &points[index];
    }
    entries_close(&entries);
    cr_expect_null(entries_find(&entries, points, points[0].guest));
    free((void *)model);
    free(points);
}
