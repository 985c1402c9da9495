#include <stdalign.h>
#include <string.h>

#include <criterion/criterion.h>

#include "backends/afl/afl_map.h"
#include "base/random.h"

enum {
    SIZE = 16 * AFL_MAP_STRIDE,
    ROUNDS = 300,
};

// From one counter in a thousand to every one, with a counter past the end that must stay.
static void check_drain(afl_map_drain *drain)
{
    struct random random = {1};
    alignas(AFL_MAP_STRIDE) uint8_t map[SIZE + 1] = {[SIZE] = 9};
    for (uint32_t round = 0; round < ROUNDS; round++) {
        struct edge_hit expected[SIZE], hits[SIZE];
        uint32_t count = 0;
        for (uint32_t slot = 0; slot < SIZE; slot++) {
            if (!random_one_in(&random, 1U << round % 11))
                continue;
            map[slot] = (uint8_t)(1 + random_below(&random, UINT8_MAX));
            expected[count++] = (struct edge_hit){slot, map[slot]};
        }
        cr_assert_eq(drain(map, SIZE, hits), count);
        cr_assert_eq(memcmp(hits, expected, count * sizeof *hits), 0);
        cr_assert_eq(memcmp(map, (const uint8_t[SIZE + 1]){[SIZE] = 9}, sizeof map), 0);
    }
}

Test(afl_map, plain_code_lists_and_clears_the_counters)
{
    check_drain(afl_map_drain_plain);
}

Test(afl_map, avx2_does_too_and_is_preferred)
{
    if (!__builtin_cpu_supports("avx2"))
        cr_skip_test("this CPU has no AVX2");
    check_drain(afl_map_drain_avx2);
    cr_expect_eq(afl_map_best_drain(), afl_map_drain_avx2);
}
