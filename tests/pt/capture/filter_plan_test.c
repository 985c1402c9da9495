#include "pt/capture/filter_plan.h"

#include <stdlib.h>

#include "tests/pt/capture/support.h"

static void assert_plan(struct filter_plan plan, const char *expected)
{
    char *text = filter_plan_text(&plan);
    cr_assert_str_eq(text, expected);
    free(text);
}

Test(filter_plan, joins_the_nearest_neighbours)
{
    const struct filter_range code[] = {
        {0x7ffff7f00000, 0x7ffff7f01000},
        {0x555555558000, 0x55555555a000},
        {0x7ffff7e00000, 0x7ffff7e08000},
    };
    assert_plan(filter_plan_make(code, 3, 2),
                "filter 0x555555558000/0x2000,filter 0x7ffff7e00000/0x101000");
    assert_plan(filter_plan_make(code, 3, 1), "filter 0x555555558000/0x2aaaa29a9000");
}

Test(filter_plan, no_filter_traces_everything)
{
    struct filter_plan plan = filter_plan_make(&(struct filter_range){16, 32}, 1, 0);
    assert_plan(plan, "");
    cr_assert(filter_plan_covers(&plan, 1000));
    assert_plan(filter_plan_make(NULL, 0, 2), "");
}

#define SPACE 200

// The fewest addresses that `ranges` ranges can cover `wanted` with, found address by address.
static unsigned smallest_cover(const bool wanted[SPACE], unsigned ranges)
{
    unsigned gaps_of_width[SPACE] = {0}, size = 0, gap = 0;
    for (unsigned address = 0; address < SPACE; address++) {
        if (!wanted[address]) {
            gap += size > 0;
            continue;
        }
        gaps_of_width[gap]++;
        size += gap + 1;
        gap = 0;
    }
    for (unsigned width = SPACE - 1; width > 0; width--) {
        for (; gaps_of_width[width] > 0 && ranges > 1; gaps_of_width[width]--, ranges--)
            size -= width;
    }
    return size;
}

Test(filter_plan, covers_all_that_is_wanted_and_as_little_else_as_can_be)
{
    for (uint64_t round = 0; round < 5000; round++) {
        uint64_t seed = round;
        struct filter_range code[12] = {{100, 101}};
        size_t count = 1 + draw(&seed, 12);
        bool wanted[SPACE] = {[100] = true};
        for (size_t i = 1; i < count; i++) {
            code[i].start = draw(&seed, SPACE - 20);
            code[i].end = code[i].start + draw(&seed, 20);
            memset(wanted + code[i].start, true, code[i].end - code[i].start);
        }
        unsigned hardware = 1 + (unsigned)draw(&seed, 7);
        unsigned usable = hardware < FILTER_PLAN_MAX_RANGES ? hardware : FILTER_PLAN_MAX_RANGES;
        struct filter_plan plan = filter_plan_make(code, count, hardware);

        bool sound = plan.count <= usable;
        for (size_t i = 1; i < plan.count; i++)
            sound &= plan.ranges[i - 1].end < plan.ranges[i].start;
        unsigned covered = 0;
        for (unsigned address = 0; address < SPACE; address++) {
            covered += filter_plan_covers(&plan, address);
            sound &= filter_plan_covers(&plan, address) || !wanted[address];
        }
        cr_assert(sound && covered == smallest_cover(wanted, usable), "round %lu", round);
    }
}
