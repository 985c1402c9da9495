#include <criterion/criterion.h>
#include <stdlib.h>

#include "abi/shared.h"
#include "base/memory.h"
#include "base/random.h"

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
