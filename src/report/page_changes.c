#include <stdlib.h>
#include <sys/param.h>

#include "report/page.h"

enum {
    FUNCTIONS_SHOWN = 500,
};

static void write_function(FILE *out, const struct report *report,
                           const struct changed_function *function)
{
    const struct module_places *module = function->module;
    fputs("<tr><td>", out);
    page_function_name(out, report, module->module, &module->cfg.functions[function->index]);
    html_print(out, "<br><small>%s</small><td class=clues>", module->module->name);
    page_clues(out, &function->clues);
    html_print(out, "<td class=number>%u <small>/ %u</small><td class=number>",
               function->counts.blocks_reached, function->counts.blocks);
    html_share(out, function->counts.blocks_reached, function->counts.blocks);
    fputs("<td>", out);
    if (function->first)
        page_input_name(out, report, function->first->path);
    char *nearest = nearest_branch_text(&function->nearest);
    html_print(out, "<td><small>%s</small> ", nearest);
    free(nearest);
    if (function->nearest.input)
        page_input_name(out, report, function->nearest.input->path);
    fputc('\n', out);
}

void page_changes(FILE *out, const struct report *report)
{
    const struct changed_code *code = &report->changed_code;
    html_section_open(out, "changes", "Changed code", NULL);
    html_print(out, "<p class=lead>%s.</p>\n", changes_summary(code->counts).text);
    html_table_open(
        out, "Function|It mentions|>Changed blocks reached|>Share|First reached by|The rest");
    for (size_t i = 0; i < MIN(code->count, FUNCTIONS_SHOWN); i++)
        write_function(out, report, &code->functions[i]);
    html_table_close(out);
    if (code->count > FUNCTIONS_SHOWN)
        html_print(out, "<p class=faint><code>--json</code> lists the other %zu too.</p>\n",
                   code->count - FUNCTIONS_SHOWN);
    html_section_close(out);
}
