// The page from top to bottom, and its parts about the campaign as a whole.
#include "report/page.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/memory.h"
#include "report/chart.h"

enum {
    OMISSIONS_SHOWN = 20
};

static void write_facts(FILE *out, const struct report *report)
{
    const struct timeline *timeline = &report->timeline;
    time_t started = (time_t)timeline->started;
    struct tm parts;
    char date[64];
    fputs("<p class=facts>", out);
    if (started && gmtime_r(&started, &parts) && strftime(date, sizeof date, "%F %R UTC", &parts))
        html_print(out, "<span>Started %s</span> ", date);
    html_print(out, "<span>%s</span> ", figure_counted(report->archive->count, "instance").text);
    if (timeline->last_find)
        html_print(out, "<span>last find after %s</span> ",
                   figure_duration(timeline->last_find * 1000).text);
    if (timeline->running)
        fputs("<span class=good>still running</span>", out);
    fputs("</p>\n", out);
}

static void write_bug_tiles(FILE *out, const struct report *report)
{
    const struct triage *triage = report->triage;
    struct bug_range crashes = report_bugs(report, false), hangs = report_bugs(report, true);
    char note[96];
    snprintf(note, sizeof note, "in %s%s",
             figure_counted(triage->input_count - hangs.inputs, "input").text,
             triage->omissions.count ? "; not all was examined" : "");
    html_tile(out, "Distinct bugs",
              crashes.count || triage_is_complete(triage) ? figure_count(crashes.count).text
                                                          : "unknown",
              note);
    snprintf(note, sizeof note, "in %s", figure_counted(hangs.inputs, "input").text);
    if (hangs.count)
        html_tile(out, "Distinct hangs", figure_count(hangs.count).text, note);
}

static void write_tiles(FILE *out, const struct report *report)
{
    const struct timeline *timeline = &report->timeline;
    const struct coverage *coverage = &report->coverage_map.coverage;
    char note[96];
    fputs("<div class=tiles>\n", out);
    write_bug_tiles(out, report);
    snprintf(note, sizeof note, "%s of branches", percentage(coverage->branches).text);
    html_tile(out, "Code reached", percentage(coverage->instructions).text, note);
    snprintf(note, sizeof note, "from %s",
             figure_counted(report->rerun.count - report->rerun.lost, "input").text);
    html_tile(out, "Edges", figure_count(report->coverage_map.edges).text, note);
    struct change_counts changed = report->changed_code.counts;
    snprintf(note, sizeof note, "of %s", figure_counted(changed.blocks, "block").text);
    if (changed.blocks)
        html_tile(out, "Changes reached",
                  percentage((struct ratio){changed.blocks_reached, changed.blocks}).text, note);
    page_validation_tile(out, report);
    snprintf(note, sizeof note, "%s a second",
             figure_count(timeline->seconds ? timeline->execs / timeline->seconds : 0).text);
    html_tile(out, "Executions", figure_count(timeline->execs).text,
              timeline->seconds ? note : NULL);
    html_tile(out, "Time", figure_duration(timeline->seconds * 1000).text,
              timeline->running ? "so far" : NULL);
    fputs("</div>\n", out);
}

static void write_omissions(FILE *out, const struct omissions *omissions)
{
    html_print(out,
               "<p class=caveat>This report is incomplete: %s of the campaign's files and folders "
               "could not be examined.</p>\n",
               figure_count(omissions->count).text);
    html_table_open(out, "Not examined|Why");
    for (size_t i = 0; i < omissions->count && i < OMISSIONS_SHOWN; i++)
        html_print(out, "<tr><td>%s<td>%s\n", omissions->items[i].path, omissions->items[i].why);
    html_table_close(out);
}

// What makes the figures less than they seem.
static void write_caveats(FILE *out, const struct report *report)
{
    const struct rerun *rerun = &report->rerun;
    if (report->triage->omissions.count)
        write_omissions(out, &report->triage->omissions);
    if (triage_reproduced_nothing(report->triage) && report->triage->has_named_target)
        fputs("<p class=caveat>None of the campaign's crashes comes again with this target.</p>\n",
              out);
    else if (triage_reproduced_nothing(report->triage))
        fputs("<p class=caveat>None of the campaign's crashes came again, so its bugs are unknown. "
              "The target, or what it needs, may have changed.</p>\n",
              out);
    if (report->has_other_launches)
        fputs("<p class=caveat>The instances ran their targets in different ways. Each crash was "
              "run as its instance ran it, but all coverage is that of the command above.</p>\n",
              out);
    if (rerun->skipped)
        html_print(
            out,
            "<p class=caveat>There was no time to run %s of the campaign's files, so coverage "
            "may be understated. <code>-V SECONDS</code> allows more.</p>\n",
            figure_count(rerun->skipped).text);
    if (rerun->lost)
        html_print(out, "<p class=caveat>%s could not be followed, and added no coverage.</p>\n",
                   figure_counted(rerun->lost, "run").text);
    if (rerun->count > rerun->lost && !rerun->read_input)
        fputs("<p class=caveat>The target never read its input. Check its arguments.</p>\n", out);
    for (size_t i = 0; i < report->coverage_map.module_count; i++)
        if (report->coverage_map.too_large[i])
            html_print(out, "<p class=caveat><code>%s</code> has too much code to analyse.</p>\n",
                       report->target->modules.items[i]->name);
}

static void write_stall(FILE *out, const char *text)
{
    char *lines = format_string("%s", text);
    fputs("<p class=caveat>The campaign has stalled:", out);
    for (char *rest = lines, *line; (line = strsep(&rest, "\n")) && rest;)
        html_print(out, "<br>%s", line);
    fputs("</p>\n", out);
    free(lines);
}

static void write_history(FILE *out, const struct report *report)
{
    const struct timeline *timeline = &report->timeline;
    html_section_open(out, "history", "Over time", NULL);
    if (timeline->has_history) {
        bool several = report->archive->count > 1;
        struct chart edges = {several ? "Edges found by the leading instance" : "Edges found",
                              timeline->edges,
                              timeline->crashes,
                              "new crashes",
                              TIMELINE_POINTS,
                              timeline->seconds};
        struct chart speed = {several ? "Executions a second, all instances"
                                      : "Executions a second",
                              timeline->speed, .count = TIMELINE_POINTS, timeline->seconds};
        fputs("<div class=charts>\n", out);
        chart_write(out, &edges);
        chart_write(out, &speed);
        fputs("</div>\n", out);
    } else {
        fputs("<p class=faint>There is nothing to plot: <code>plot_data</code> is missing or spans "
              "less than a second.</p>\n",
              out);
    }
    html_section_close(out);
}

void report_write_page(FILE *out, const struct report *report)
{
    char *title = format_string("Fuzzing report: %s", basename(report->command[0]));
    char *command = report_command_line(report);
    html_page_open(out, title, command);
    free(command);
    free(title);

    write_facts(out, report);
    write_tiles(out, report);
    write_caveats(out, report);
    if (report->stall)
        write_stall(out, report->stall);
    fputs("<nav><a href=#history>Over time</a> <a href=#bugs>Bugs</a> ", out);
    fputs(triage_hang_count(report->triage) ? "<a href=#hangs>Hangs</a> " : "", out);
    fputs(report->changed_code.changes ? "<a href=#changes>Changed code</a> " : "", out);
    fputs("<a href=#coverage>Coverage</a> <a href=#blockers>One-way branches</a> "
          "<a href=#validation>Validation</a> <a href=#seeds>Seeds</a></nav>\n",
          out);
    write_history(out, report);
    page_bugs(out, report);
    if (triage_hang_count(report->triage))
        page_hangs(out, report);
    if (report->changed_code.changes)
        page_changes(out, report);
    page_coverage(out, report);
    page_blockers(out, report);
    page_validation(out, report);
    page_seeds(out, report);
    html_page_close(out);
}
