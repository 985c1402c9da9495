#include <criterion/criterion.h>

#include "functions/candidates.h"

static char works[] = "f(_)";

static void expect_offers(struct candidate outer, struct candidate inner, bool has_outer,
                          bool has_inner)
{
    struct candidate items[] = {outer, inner};
    items[0].entered = 1, items[1].entered = 2, items[1].left = 3, items[0].left = 4;
    struct candidates list = {items, 2, 2};
    cr_expect_eq(candidates_offer(&list, &items[0]), has_outer);
    cr_expect_eq(candidates_offer(&list, &items[1]), has_inner);
}

Test(candidates, of_two_nested_calls_with_the_same_edges_one_is_offered)
{
    struct candidate unnamed = {.edges = 100, .call = works}, named = unnamed, larger = unnamed;
    struct candidate exported = unnamed, helper = unnamed;
    named.naming = NAMED_BY_SYMBOL;
    exported.naming = NAMED_BY_EXPORT;
    helper.edges = 9;
    larger.edges = 110;
    expect_offers(unnamed, unnamed, false, true);
    expect_offers(named, named, false, true);
    expect_offers(unnamed, named, false, true);
    expect_offers(named, unnamed, true, false);
    expect_offers(exported, exported, true, false);
    expect_offers(unnamed, helper, true, false);
    expect_offers(larger, named, true, true);
    expect_offers(unnamed, (struct candidate){.edges = 100}, true, false);
}

Test(candidates, those_that_work_come_first_by_edges_and_then_by_instructions)
{
    struct candidate items[] = {{.edges = 9, .instructions = 3},
                                {.edges = 1, .instructions = 1, .call = works},
                                {.edges = 1, .instructions = 2, .call = works},
                                {.edges = 2, .instructions = 0, .call = works}};
    candidates_sort(&(struct candidates){items, 4, 4});
    static const uint64_t order[] = {0, 2, 1, 3};
    for (size_t i = 0; i < 4; i++)
        cr_expect_eq(items[i].instructions, order[i]);
}
