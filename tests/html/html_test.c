#include "html/html.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/draft.h"
#include "base/random.h"
#include "playground.h"
#include "report/chart.h"

Test(html, escapes_arguments_and_keeps_markup)
{
    struct draft draft;
    html_print(draft_open(&draft), "<p title=\"%s\">%c %d%% %.1f %02zx %" PRIu64 " %s", "\"'><&",
               '<', -3, 0.25 + 1e-3, (size_t)10, UINT64_MAX, "\x1b[2J\xff \xc3\xa9 %s");
    char *text = draft_finish(&draft);
    cr_expect_str_eq(text, "<p title=\"&quot;&#39;&gt;&lt;&amp;\">&lt; -3% 0.3 0a "
                           "18446744073709551615 \\x1b[2J\\xff \xc3\xa9 %s");
    free(text);
}

Test(html, lets_no_bytes_become_markup_or_controls)
{
    struct random random = {1};
    for (int round = 0; round < 2000; round++) {
        char bytes[17] = {0};
        for (size_t i = 0; i + 1 < sizeof bytes; i++)
            bytes[i] = (char)random_next(&random);
        struct draft draft;
        html_text(draft_open(&draft), bytes);
        char *text = draft_finish(&draft);
        if (strpbrk(text, "<>\"'\x1b\r\n\x7f"))
            cr_expect_fail("round %d: %s", round, text);
        free(text);
    }
}

Test(html, rounds_only_all_to_100_and_only_nothing_to_0)
{
    cr_expect(html_percent(0, 0) == 0 && html_percent(0, 9) == 0 && html_percent(9, 9) == 100);
    cr_expect(html_percent(1, 1e6) == 0.1 && html_percent(1e6 - 1, 1e6) == 99.9);
}

static char *drawn(double highest, uint64_t seconds)
{
    struct draft draft;
    chart_write(draft_open(&draft), &(struct chart){"t", (double[]){0, highest / 2, highest},
                                                    (double[]){0, 1, 1}, "e", 3, seconds});
    return draft_finish(&draft);
}

Test(chart, has_round_axes_and_points_to_scale)
{
    char *svg = drawn(7000, 4 * 3600);
    expect_mention(svg, "y=\"0.0%\" dy=4 text-anchor=end>8k<");
    expect_mention(svg, "x=\"75.0%\" y=100% dy=18 text-anchor=middle>3 h<");
    expect_mention(svg, "<polyline points=\" 0,100.0 1,56.2 2,12.5\"");
    expect_mention(svg, "<circle cx=\"50.0%\" cy=\"56.2%\"");
    free(svg);

    svg = drawn(0, 1);
    expect_mention(svg, "<polyline points=\" 0,100.0 1,100.0 2,100.0\"");
    free(svg);
    svg = drawn(1e15, UINT64_C(1) << 52);
    cr_expect_lt(strlen(svg), 3000);
    free(svg);
}
