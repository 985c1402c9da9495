#include "triage/causes.h"

#include <criterion/criterion.h>
#include <string.h>

#include "base/random.h"
#include "playground.h"
#include "triage/bug_list.h"

TestSuite(causes, .init = playground_enter, .fini = playground_leave);

Test(causes, a_shared_mark_joins_bugs_in_any_order)
{
    static const struct cause all[] = {{{1}, 1}, {{2, 3}, 2}, {{3, 1}, 2}, {{4}, 1}};
    for (size_t first = 0; first < 4; first++) {
        struct causes causes = {0};
        for (size_t i = 0; i < 8; i++)
            causes_add(&causes, &all[(first + i) % 4]);
        cr_expect_eq(causes.bug_count, 2);
        cr_expect_eq(causes_bug(&causes, &all[0]), causes_bug(&causes, &all[1]));
        cr_expect_neq(causes_bug(&causes, &all[0]), causes_bug(&causes, &all[3]));
        causes_close(&causes);
    }
}

static int bugs_in(const char *text)
{
    struct causes causes = {0};
    put_file("causes", text);
    int count = bug_list_read(&causes, ".") ? (int)causes.bug_count : -1;
    causes_close(&causes);
    return count;
}

Test(causes, a_bug_list_counts_whole_lines_of_the_versions_it_knows)
{
    cr_expect_eq(bugs_in("truzz-pt causes 1\n0 a b\n1\n2 b\nnonsense\n3 c\n4 d"), 2);
    cr_expect_eq(bugs_in("truzz-pt causes 2\n0 a\n"), 1);
    cr_expect_eq(bugs_in("truzz-pt causes 3\n0 a\n"), -1);

    struct random random = {2};
    for (int round = 0; round < 300; round++) {
        char text[120] = "truzz-pt causes 1\n";
        int lines = 0;
        for (size_t i = strlen(text); i < sizeof text - 1; i++) {
            text[i] = "011af    x\n"[random_below(&random, 11)];
            lines += text[i] == '\n';
        }
        cr_assert_leq(bugs_in(text), lines);
    }
}
