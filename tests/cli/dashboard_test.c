#include "cli/screen/dashboard.h"

#include "../store/workspace.h"
#include "base/draft.h"
#include "base/figures.h"

static struct fuzzer_stats stats = {.elapsed_ms = 125000,
                                    .execs = 1234567,
                                    .edges_found = 4321,
                                    .corpus_count = 987,
                                    .crashes = 2,
                                    .bugs = 1,
                                    .last_crash_ms = 120000,
                                    .stage = "havoc"};

// The screen as lines of text, each checked to fit. The caller frees it.
static char *render(int columns, int rows, bool fancy)
{
    struct history history = {0};
    for (uint32_t second = 0; second <= 125; second++)
        history_add(&history, (struct moment){second * 1000ULL, second * 9876ULL, second * 30});
    char *notes[] = {
        "1",
        "2",
        "3",
        "4",
        "5",
        "6",
        "7",
        "a note so long that it cannot fit on one line of an ordinary terminal, and so it wraps"};
    struct dashboard dashboard = {"readelf -a @@", "translate", &stats, &history, notes,
                                  COUNT_OF(notes), fancy,       NULL,   0};
    struct canvas canvas;
    canvas_open(&canvas, columns, rows);
    dashboard_draw(&dashboard, &canvas);

    struct draft draft;
    FILE *out = draft_open(&draft);
    for (int y = 0; y < rows; y++) {
        long start = ftell(out);
        canvas_print_row(&canvas, y, fancy, out);
        if (!fancy && ftell(out) - start > columns)
            cr_assert_fail("row %d overflows %d columns", y, columns);
        fputc('\n', out);
    }
    canvas_close(&canvas);
    return draft_finish(&draft);
}

Test(dashboard, everything_fits_a_classic_terminal)
{
    static const char *const parts[] = {
        "readelf -a @@", "2m 05s", "4,321",     "9,876",          "1,234,567", "987",
        "5s ago",        "havoc",  "protected", "a note so long", "it wraps"};
    char *screen = render(80, 24, false);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        cr_expect(strstr(screen, parts[i]), "no \"%s\" in\n%s", parts[i], screen);
    for (const char *at = screen; *at; at++)
        cr_assert(*at == '\n' || (*at >= ' ' && *at <= '~'));
    free(screen);

    screen = render(80, 24, true);
    cr_expect(strstr(screen, "█") && strstr(screen, style_escape(STYLE_ALARM)));
    free(screen);
}

Test(dashboard, a_small_terminal_keeps_what_matters)
{
    char *screen = render(30, 12, false);
    cr_expect(strstr(screen, "4,321") && strstr(screen, "9,876") && strstr(screen, "crashes"));
    free(screen);
    for (int columns = 1; columns < 130; columns += 1 + columns / 8)
        for (int rows = 1; rows < 50; rows += 4)
            free(render(columns, rows, false));
}

Test(dashboard, the_summary_says_where_findings_are)
{
    struct notes notes = {0};
    dashboard_log_summary(&stats, "stopped", "out/default", NOTES_LOG(&notes));
    cr_expect(strstr(notes.text, "stopped after 2m 05s and 1,234,567 executions (9,876/s)"));
    cr_expect(strstr(notes.text, "2 in out/default/crashes"));
    cr_expect(strstr(notes.text, "bugs         1 distinct"));
    cr_expect_null(strstr(notes.text, "out/default/hangs"));
}

Test(figures, counts_and_durations)
{
    struct figure figures[] = {figure_count(0),          figure_count(1000),
                               figure_count(UINT64_MAX), figure_duration(59999),
                               figure_duration(3600000), figure_duration(90000000)};
    static const char *const expected[] = {"0",   "1,000",  "18,446,744,073,709,551,615",
                                           "59s", "1h 00m", "1d 01h"};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        cr_expect_str_eq(figures[i].text, expected[i]);
}

Test(dashboard, shows_a_stall_and_how_much_changed_code_is_reached)
{
    stats.is_stalled = true;
    stats.changed = (struct change_counts){.blocks = 77, .blocks_reached = 5};
    char *screen = render(80, 24, false);
    cr_expect(strstr(screen, "stalled") && strstr(screen, "5  of 77"), "%s", screen);
    free(screen);
}
