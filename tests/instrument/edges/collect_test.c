#include <criterion/criterion.h>
#include <stdlib.h>

#include "abi/shared.h"
#include "base/memory.h"
#include "base/random.h"
#include "coverage/bucket.h"

enum {
    GROUPS = 100,
    SLOTS = GROUPS * GROUP_SLOTS,
};

Test(collect, moves_every_count_out_in_order)
{
    static struct counters counters;
    struct slot_hit *hits = allocate(MAX_SLOTS, sizeof *hits);
    struct random random = {1};
    for (int round = 0; round < 200; round++) {
        uint32_t expected[SLOTS] = {0};
        for (int i = 0; i < round * 4; i++) {
            uint32_t slot = random_below(&random, SLOTS);
            // Single bits, so that a count's low half or its sign cannot hide it.
            counters.slots[slot] = expected[slot] = 1U << random_below(&random, 32);
            counters.marks[slot / GROUP_SLOTS] = 1;
        }
        uint32_t count = counters_collect(&counters, GROUPS, hits), at = 0;
        bool right = true;
        for (uint32_t slot = 0; slot < SLOTS; slot++) {
            right &= !counters.slots[slot] && !counters.marks[slot / GROUP_SLOTS];
            if (expected[slot])
                right &= hits[at].slot == slot && hits[at++].count == expected[slot];
        }
        cr_assert(right && at == count, "round %d", round);
    }
    free(hits);
}

Test(collect, dismisses_just_the_counts_whose_buckets_are_known)
{
    static struct counters counters;
    static _Alignas(64) uint8_t known[SLOTS];
    struct random random = {1};
    for (uint32_t round = 1; round < 1000; round++) {
        uint32_t slot = random_below(&random, SLOTS), sum = 0;
        uint32_t count = round < 300 ? round : 1U << random_below(&random, 31);
        counters.slots[slot] = count;
        counters.marks[slot / GROUP_SLOTS] = 1;
        known[slot] = (uint8_t)~bucket_of(count);
        cr_assert_not(counters_dismiss(&counters, GROUPS, known, &sum), "%u hits", count);
        known[slot] = bucket_of(count);
        cr_assert(counters_dismiss(&counters, GROUPS, known, &sum), "%u hits", count);
        cr_assert(sum == count && !counters.slots[slot] && !counters.marks[slot / GROUP_SLOTS]);
    }
}
