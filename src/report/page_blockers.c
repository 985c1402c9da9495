#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "report/advice.h"
#include "report/page.h"

enum {
    BLOCKERS_UNFOLDED = 10,
};

static void write_decision(FILE *out, const struct blocker *blocker)
{
    const struct cfg *cfg = &blocker->module_coverage->cfg;
    struct excerpt excerpt = excerpt_of_decision(cfg, blocker->block);
    fputs("<td><pre>", out);
    for (size_t i = 0; i < excerpt.count; i++)
        html_print(out, "<span class=faint>%" PRIx64 "</span>  %s\n", excerpt.lines[i].address,
                   excerpt.lines[i].text);
    fputs("</pre>", out);
}

static void write_blocker(FILE *out, const struct report *report, const struct blocker *blocker)
{
    const struct module_coverage *module_coverage = blocker->module_coverage;
    const struct cfg_block *block = &module_coverage->cfg.blocks[blocker->block];
    html_print(out, "<tr><td class=number><b>%s</b><br><small>instructions</small>",
               figure_count(blocker->instructions).text);
    if (blocker->functions)
        html_print(out, "<br><small>%s</small>",
                   figure_counted(blocker->functions, "function").text);

    fputs("<td>", out);
    page_function_name(out, report, module_coverage->module,
                       &module_coverage->cfg.functions[block->function]);
    if (report->coverage_map.count > 1)
        html_print(out, "<br><small>%s</small>", module_coverage->module->name);
    html_print(out, "<br><span class=tag>%s</span>", blocker_habit(blocker).text);
    write_decision(out, blocker);

    fputs("<td class=clues>", out);
    page_clues(out, &blocker->clues);
    if (blocker->inputs) {
        char *advice = advice_for(blocker);
        html_print(out, "<br><small>Hint: %s.</small>", advice);
        free(advice);
    }
    fputs("<td>", out);
    if (blocker->inputs) {
        const struct played *example = &report->rerun.inputs[blocker->example];
        page_input_name(out, report, example->path);
        html_print(out, "<br><small>%s</small>\n", figure_counted(example->size, "byte").text);
    } else {
        fputs("<small>Start-up, before the input is read: try other options</small>\n", out);
    }
}

static void write_blockers(FILE *out, const struct report *report, size_t first, size_t end)
{
    fputs("<div class=blockers>", out);
    html_table_open(out, ">Code behind|Branch|Decided by|The code behind mentions|Reached by");
    for (size_t i = first; i < end; i++)
        write_blocker(out, report, &report->blockers.items[i]);
    html_table_close(out);
    fputs("</div>\n", out);
}

void page_blockers(FILE *out, const struct report *report)
{
    const struct blocker_list *blockers = &report->blockers;
    html_section_open(out, "blockers", "One-way branches", NULL);
    html_print(
        out,
        "<p class=lead>%s only ever went one way. These, with the cases of switches that were "
        "never chosen, have the most unreached code behind them; code behind several counts "
        "for the first. A seed, a dictionary word or another option may open them.</p>\n",
        figure_counted(blockers->one_way, "conditional branch").text);
    if (blockers->count)
        write_blockers(out, report, 0, MIN(blockers->count, BLOCKERS_UNFOLDED));
    else
        fputs("<p class=faint>No unreached code lies behind any of them.</p>\n", out);
    if (blockers->count > BLOCKERS_UNFOLDED) {
        html_print(out, "<details><summary>The next %zu</summary>\n",
                   blockers->count - BLOCKERS_UNFOLDED);
        write_blockers(out, report, BLOCKERS_UNFOLDED, blockers->count);
        fputs("</details>\n", out);
    }
    html_section_close(out);
}
