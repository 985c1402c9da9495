// The report for a terminal or a log: the figures, and the head of each list.
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"
#include "report/advice.h"
#include "report/page.h"
#include "report/stall.h"

enum {
    LABEL_WIDTH = 13,
    NAME_COLUMN = 15, // of a changed function
    FUNCTIONS_SHOWN = 40,
    BLOCKERS_SHOWN = 5,
};

// Names and strings are the target's, so every line is made printable.
__attribute__((format(printf, 2, 3))) static void put_line(FILE *out, const char *format, ...)
{
    char *line;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&line, format, arguments) < 0)
        out_of_memory();
    va_end(arguments);
    char *printable = text_printable(line);
    fprintf(out, "%s\n", printable);
    free(printable);
    free(line);
}

static void write_figures(FILE *out, const struct report *report)
{
    const struct timeline *timeline = &report->timeline;
    const struct coverage *coverage = &report->coverage_map.coverage;
    char *command = report_command_line(report);
    put_line(out, "target       %s", command);
    free(command);
    put_line(out, "run time     %s%s", figure_duration(timeline->seconds * 1000).text,
             timeline->running ? ", still running" : "");
    put_line(out, "executions   %s", figure_count(timeline->execs).text);
    put_line(out, "edges        %s, from %s", figure_count(report->coverage_map.edges).text,
             figure_counted(report->rerun.count - report->rerun.lost, "input").text);
    put_line(out, "reached      %s of instructions, %s of branches, %s of functions",
             percentage(coverage->instructions).text, percentage(coverage->branches).text,
             percentage(coverage->functions).text);
    struct ratio passed = rerun_passed(&report->rerun);
    if (passed.total)
        put_line(out, "validation   %s of the queue gets well beyond the paths of junk",
                 percentage(passed).text);
    else if (report->rerun.junk.is_accepted)
        put_line(out, "validation   none is seen: the target takes junk too");
    if (report->stall) {
        put_line(out, "stalled      no new edges are being found");
        stall_print(report->stall, LABEL_WIDTH, out);
    }
    if (report->triage->omissions.count)
        put_line(out, "not examined %zu of the campaign's files and folders",
                 report->triage->omissions.count);
    if (report->rerun.skipped)
        put_line(out, "not run      %s, for lack of time; -V SECONDS allows more",
                 figure_counted(report->rerun.skipped, "file").text);
}

static void write_bug_list(FILE *out, const char *heading, struct bug_range range)
{
    put_line(out, "%s: %zu distinct, in %s", heading, range.count,
             figure_counted(range.inputs, "input").text);
    for (const struct bug *bug = range.bugs; bug < range.bugs + range.count; bug++) {
        put_line(out, "  %s  %-6s  %s", bug->id, severity_name(bug->severity), bug->title);
        put_line(out, "    %s", bug->command);
    }
}

static void write_bugs(FILE *out, const struct report *report)
{
    const struct triage *triage = report->triage;
    struct bug_range crashes = report_bugs(report, false), hangs = report_bugs(report, true);
    fputc('\n', out);
    if (crashes.count)
        write_bug_list(out, "Bugs", crashes);
    else if (triage_reproduced_nothing(triage) && triage->has_named_target)
        put_line(out, "Bugs: none of the campaign's crashes comes again with this target");
    else
        put_line(out, "Bugs: %s", triage_is_complete(triage) ? "none" : "unknown");
    if (hangs.count)
        write_bug_list(out, "Hangs", hangs);
    if (triage->harmless_count)
        put_line(out, "%s showed no bug this time",
                 figure_counted(triage->harmless_count, "saved input").text);
}

static void write_changes(FILE *out, const struct report *report)
{
    const struct changed_code *code = &report->changed_code;
    fputc('\n', out);
    put_line(out, "Changed code: %s", changes_summary(code->counts).text);
    for (size_t i = 0; i < MIN(code->count, FUNCTIONS_SHOWN); i++) {
        const struct changed_function *changed = &code->functions[i];
        const struct function *function = &changed->module->cfg.functions[changed->index];
        char *name = report_function_name(report, changed->module->module, function);
        char *clues = clues_line(&changed->clues);
        put_line(out, "  %4u of %-4u %s in %s%s%s", changed->counts.blocks_reached,
                 changed->counts.blocks, name, changed->module->module->name,
                 *clues && !function->name ? ", with " : "", function->name ? "" : clues);
        char *nearest = nearest_branch_text(&changed->nearest);
        if (*nearest)
            put_line(out, "%*s%s", NAME_COLUMN + 2, "", nearest);
        free(nearest);
        free(clues);
        free(name);
    }
    if (code->count > FUNCTIONS_SHOWN)
        put_line(out, "  and %zu more, which --json lists", code->count - FUNCTIONS_SHOWN);
}

static void write_blocker(FILE *out, const struct report *report, const struct blocker *blocker)
{
    const struct module_coverage *module = blocker->module_coverage;
    const struct cfg_block *block = &module->cfg.blocks[blocker->block];
    char *name =
        report_function_name(report, module->module, &module->cfg.functions[block->function]);
    char *decision = blocker_decision(blocker), *clues = clues_line(&blocker->clues);
    char *advice = advice_for(blocker);
    put_line(out, "  %s+0x%" PRIx64 " in %s %s (%s)", module->module->name, block->last, name,
             blocker_habit(blocker).text, decision);
    put_line(out, "    %s%s%s", figure_counted(blocker->instructions, "instruction").text,
             *clues ? ", with " : "", clues);
    put_line(out, "    %s", advice);
    free(advice);
    free(clues);
    free(decision);
    free(name);
}

void report_write_text(FILE *out, const struct report *report)
{
    write_figures(out, report);
    write_bugs(out, report);
    if (report->changed_code.changes)
        write_changes(out, report);
    if (report->blockers.count)
        fputs("\nOne-way branches with the most unreached code behind them:\n", out);
    for (size_t i = 0; i < MIN(report->blockers.count, BLOCKERS_SHOWN); i++)
        write_blocker(out, report, &report->blockers.items[i]);
}
