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

Test(unreached, count_the_code_behind_a_branch_until_it_has_gone_both_ways)
{
    struct module_list modules = {0};
    struct error error;
    cr_assert(module_list_add(&modules, SAMPLES "/shapes_stripped", MODULE_EXECUTABLE, &error));
    struct unreached unreached = {0};
    uint32_t rejected = see(address_of("check_branch"), address_of("check_rejected"));
    unreached_survey(&unreached, &coverage, &edges, &modules);
    cr_expect_eq(unreached_beside(&unreached, rejected), UNREACHED_UNKNOWN,
                 "too few edges to disassemble");

    for (uint64_t nowhere = 1; nowhere < 40; nowhere++)
        see(nowhere, nowhere);
    unreached_survey(&unreached, &coverage, &edges, &modules);
    cr_expect_eq(unreached_beside(&unreached, rejected), 1 + 4 + 9);
    cr_expect_eq(unreached_beside(&unreached, rejected + 1), UNREACHED_UNKNOWN);

    uint32_t passed = see(address_of("check_branch"), address_of("check_passed"));
    cr_expect_eq(unreached_beside(&unreached, passed), UNREACHED_UNKNOWN);
    unreached_survey(&unreached, &coverage, &edges, &modules);
    cr_expect_eq(unreached_beside(&unreached, rejected) + unreached_beside(&unreached, passed), 0);

    unreached_close(&unreached);
    novelty_close(&coverage);
    edge_table_close(&edges);
    module_list_close(&modules);
}
