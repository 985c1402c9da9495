#include "model/cfg/reach.h"

#include "sample.h"

static struct sample sample;
static struct reach reach;

static void open_reach(void)
{
    sample_open(&sample, SAMPLES "/shapes_stripped");
    reach_open(&reach, &sample.cfg);
}

static void close_reach(void)
{
    reach_close(&reach);
    sample_close(&sample);
}

TestSuite(reach, .init = open_reach, .fini = close_reach);

static void edge(const char *from, const char *to)
{
    reach_leave(&reach, address_of(from), address_of(to));
    reach_arrive(&reach, address_of(to));
}

static bool ran(const char *label)
{
    return reach_ran(&reach, block_of(&sample, label));
}

Test(reach, follows_calls_and_returns_but_no_branch_without_an_edge)
{
    edge("check_branch", "check_passed");
    reach_settle(&reach, true);
    cr_expect(ran("_start") && ran("main") && ran("check") && ran("main_checked"));
    cr_expect(!ran("check_rejected") && !ran("fatal"));
    cr_expect_eq(reach.marks[block_of(&sample, "check")], REACH_RAN | REACH_FELL);
}

Test(reach, sees_that_a_call_never_returned)
{
    edge("may_exit_branch", "may_exit_exits");
    reach_settle(&reach, true);
    cr_expect(ran("main_checked") && !ran("main_survived") && !ran("may_exit_returns"));
}

Test(reach, enters_a_function_that_untraced_code_calls)
{
    edge("callback_branch", "callback_end");
    reach_settle(&reach, false);
    cr_expect(ran("callback") && ran("leaf") && ran("other_leaf") && !ran("main"));
    cr_expect_eq(reach.marks[block_of(&sample, "callback_branch")], REACH_RAN | REACH_TAKEN);
}

Test(reach, counts_the_code_behind_a_block_through_calls_and_switches_once)
{
    edge("check_branch", "check_rejected");
    reach_settle(&reach, true);
    uint32_t passed = block_of(&sample, "check_passed");
    cr_expect_eq(reach_behind(&reach, passed, UINT32_MAX), 4 + 9);
    cr_expect_eq(reach_behind(&reach, passed, 1), 2);
    cr_expect_eq(reach_behind(&reach, block_of(&sample, "check_fatal"), UINT32_MAX), 2);
    cr_expect_eq(reach_behind(&reach, block_of(&sample, "check"), UINT32_MAX), 0);

    cr_expect_eq(reach_behind(&reach, block_of(&sample, "relative_switch"), UINT32_MAX), 9);
    reach_claim(&reach);
    cr_expect_eq(reach_behind(&reach, passed, UINT32_MAX), 4);
    cr_expect(!ran("relative_switch"));
}
