#include "cli/tally.h"

#include <criterion/criterion.h>
#include <stdlib.h>

#include "base/draft.h"

Test(tally, lines_are_summed_and_sorted_by_name_then_number)
{
    struct module program = {.name = "prog"}, library = {.name = "lib\033.so"};
    struct module_list modules = {.items = (struct module *[]){&program, &library}, .count = 2};
    struct edge_table edges = {
        .edges = (struct edge[]){{{0, 0x100}, {0, 0x20}},
                                 {{0, 0xff}, {0, 0x1000}},
                                 {{0, 0xff}, {0, 0x200}},
                                 {{0, 1}, {0, 2}},
                                 {{1, 0x900}, {0, 0x10}}},
        .count = 5,
    };
    struct tally tally = {0};
    tally_add(&tally, (struct edge_set){0});
    tally_add(&tally, (struct edge_set){(struct edge_hit[]){{0, UINT32_MAX}, {1, 2}, {2, 3}}, 3});
    tally_add(&tally, (struct edge_set){(struct edge_hit[]){{4, 1}, {0, 1}}, 2});

    struct draft draft;
    tally_print(&tally, &edges, &modules, draft_open(&draft));
    char *text = draft_finish(&draft);
    cr_expect_str_eq(text, "lib\\x1b.so+0x900 prog+0x10 1\n"
                           "prog+0xff prog+0x200 3\n"
                           "prog+0xff prog+0x1000 2\n"
                           "prog+0x100 prog+0x20 4294967296\n");
    free(text);
    tally_close(&tally);
}
