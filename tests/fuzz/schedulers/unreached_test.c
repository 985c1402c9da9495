#include "fuzz/schedulers/unreached.h"

#include "../../model/cfg/sample.h"

static struct edge_table edges;
static struct novelty coverage;

static uint32_t see(uint64_t from, uint64_t to)
{
    uint32_t id = edge_table_intern(&edges, (struct edge){{0, from}, {0, to}});
    novelty_ignore(&coverage, id);
    return id;
}

Test(prospects, count_the_code_behind_a_branch_until_it_has_gone_both_ways)
{
    struct module_list modules = {0};
    struct error error;
    cr_assert(module_list_add(&modules, SAMPLES "/shapes_stripped", MODULE_EXECUTABLE, &error));
    struct prospects prospects = {0};
    uint32_t rejected = see(address_of("check_branch"), address_of("check_rejected"));
    prospects_survey(&prospects, &coverage, &edges, &modules);
    cr_expect_eq(prospect_of(&prospects, rejected), UNKNOWN_PROSPECT, "too few edges to chart");

    for (uint64_t nowhere = 1; nowhere < 40; nowhere++)
        see(nowhere, nowhere);
    prospects_survey(&prospects, &coverage, &edges, &modules);
    cr_expect_eq(prospect_of(&prospects, rejected), 1 + 4 + 9);
    cr_expect_eq(prospect_of(&prospects, rejected + 1), UNKNOWN_PROSPECT);

    uint32_t passed = see(address_of("check_branch"), address_of("check_passed"));
    cr_expect_eq(prospect_of(&prospects, passed), UNKNOWN_PROSPECT);
    prospects_survey(&prospects, &coverage, &edges, &modules);
    cr_expect_eq(prospect_of(&prospects, rejected) + prospect_of(&prospects, passed), 0);

    prospects_close(&prospects);
    novelty_close(&coverage);
    edge_table_close(&edges);
    module_list_close(&modules);
}
