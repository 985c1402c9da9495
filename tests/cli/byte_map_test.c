#include "cli/byte_map.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "base/draft.h"

static const struct input input = {(const uint8_t *)"0\033C", 3};
static const struct byte_report report = {.fitness = (float[]){0, 0.25F, 0.83333F},
                                          .probability = (float[]){1, 0.75F, 0.16667F}};

Test(byte_map, the_table_has_a_line_per_byte)
{
    struct draft draft;
    byte_map_print_table(&report, input, draft_open(&draft));
    char *text = draft_finish(&draft);
    cr_expect_str_eq(text, "0 0.0000 1.0000\n1 0.2500 0.7500\n2 0.8333 0.1667\n");
    free(text);
}

Test(byte_map, the_dump_shows_fitness_with_or_without_colour)
{
    struct draft draft;
    byte_map_print_dump(&report, input, false, draft_open(&draft));
    char *text = draft_finish(&draft);
    cr_expect(strstr(text, "00000000  30 1b+43# ") && strstr(text, " 0.C\n"));
    cr_expect_null(strchr(text, '\033'));
    free(text);

    byte_map_print_dump(&report, input, true, draft_open(&draft));
    text = draft_finish(&draft);
    cr_expect(strstr(text, "\033[0;1;31m43 "));
    free(text);
}
