#include "minimise/cover.h"

#include <criterion/criterion.h>

#include "base/random.h"

Test(cover, prefers_the_smaller_and_tells_hit_classes_apart)
{
    for (int edges_only = 0; edges_only < 2; edges_only++) {
        struct cover cover = {.edges_only = edges_only};
        cover_add(&cover, 0, 9, (struct edge_set){&(struct edge_hit){5, 4}, 1});
        cover_add(&cover, 1, 3, (struct edge_set){&(struct edge_hit){5, 7}, 1});
        cover_add(&cover, 2, 6, (struct edge_set){&(struct edge_hit){5, 8}, 1});
        cr_expect_eq(cover_choose(&cover), edges_only ? 1 : 2);
        cr_expect(!cover.items[0].chosen && cover.items[1].chosen);
        cr_expect_eq(cover.items[2].chosen, !edges_only);
        cover_close(&cover);
    }
}

enum {
    ITEMS = 20,
    EDGES = 32
};

static uint32_t union_of(const struct cover *cover, const uint32_t *masks, size_t without)
{
    uint32_t all = 0;
    for (size_t i = 0; i < ITEMS; i++)
        all |= cover->items[i].chosen && i != without ? masks[i] : 0;
    return all;
}

Test(cover, loses_nothing_and_keeps_nothing_needless)
{
    struct random random = {3};
    for (int round = 0; round < 200; round++) {
        struct cover cover = {0};
        uint32_t masks[ITEMS] = {0}, all = 0;
        for (size_t i = 0; i < ITEMS; i++) {
            struct edge_hit hits[EDGES];
            uint32_t count = 0;
            for (uint32_t id = 0; id < EDGES; id++) {
                if (random_one_in(&random, 5)) {
                    hits[count++] = (struct edge_hit){id, 1};
                    all |= masks[i] |= 1U << id;
                }
            }
            cover_add(&cover, i, random_below(&random, 50), (struct edge_set){hits, count});
        }
        cr_assert_eq(cover_choose(&cover), (size_t)__builtin_popcount(all));
        cr_assert_eq(union_of(&cover, masks, ITEMS), all);
        for (size_t i = 0; i < ITEMS; i++)
            cr_assert(!cover.items[i].chosen || union_of(&cover, masks, i) != all);
        cover_close(&cover);
    }
}
