#include <criterion/criterion.h>
#include <stdlib.h>

#include "base/memory.h"
#include "fuzz/i2s/goals.h"
#include "records.h"

static size_t attempts(struct operands operands, uint32_t runs, bool only_new)
{
    struct goal_history history = {0};
    struct goals *goals = allocate(1, sizeof *goals);
    size_t count = 0;
    while (runs-- > 0) {
        goal_history_choose(&history, (struct operand_log){&operands, 1}, only_new,
                            &(struct random){1}, goals);
        count += goals->count;
    }
    free(goals);
    goal_history_close(&history);
    return count;
}

Test(goals, a_comparison_is_tried_ever_more_rarely_and_hardly_at_all_once_settled)
{
    struct operands operands = numbers(3, 4, 1, 2);
    cr_expect_eq(attempts(operands, 1000, false), 45);
    cr_expect_eq(attempts(operands, 1000, true), 1);
    operands.one_sided = false;
    cr_expect_eq(attempts(operands, 1000, false), 5);
    cr_expect_eq(attempts(strings("same", "same"), 1000, false), 0);
}

Test(goals, each_keyword_of_a_table_and_each_jump_table_is_a_goal)
{
    struct operands log[] = {strings("x", "if"), strings("x", "else"), numbers(1, 4, 3, 9),
                             numbers(2, 8, 3, 9)};
    log[1].turn = 1;
    log[3].kind = OPERANDS_SWITCH;
    struct goal_history history = {0};
    struct goals *goals = allocate(1, sizeof *goals);
    goal_history_choose(&history, (struct operand_log){log, COUNT_OF(log)}, true,
                        &(struct random){1}, goals);
    cr_assert_eq(goals->count, 3);
    cr_expect_eq(goals->items[2].operands, &log[2]);
    cr_expect_eq(goals->items[2].cases, 10);
    free(goals);
    goal_history_close(&history);
}

static size_t goals_in_lookup(uint64_t value, uint64_t first_entry)
{
    struct operands log[OPERANDS_PER_SITE];
    for (uint32_t turn = 0; turn < COUNT_OF(log); turn++) {
        log[turn] = numbers(1, 4, value, first_entry + turn / 4);
        log[turn].constant = false;
        log[turn].turn = turn;
    }
    struct goal_history history = {0};
    struct goals *goals = allocate(1, sizeof *goals);
    goal_history_choose(&history, (struct operand_log){log, COUNT_OF(log)}, true,
                        &(struct random){1}, goals);
    size_t topics = history.topic_count;
    free(goals);
    goal_history_close(&history);
    return topics;
}

Test(goals, each_tag_of_a_table_is_a_goal_though_it_is_no_constant)
{
    cr_expect_eq(goals_in_lookup(0x20385056, 0x41414141), 8);
    cr_expect_eq(goals_in_lookup(0x20385056, 0x00414141), 1);
}
