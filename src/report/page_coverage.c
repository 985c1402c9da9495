#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "report/page.h"

enum {
    // Rows of functions on the whole page, which come to about a megabyte. Each of the two lists of
    // a module gets an equal part, but never less than is shown before its fold.
    FUNCTION_ROWS = 3000,
    ROWS_UNFOLDED = 10,
    MODULES_UNFOLDED = 2,
    MAP_COLUMNS = 200,
};

struct row {
    uint32_t function;
    struct coverage coverage;
};

static void write_share(FILE *out, struct ratio ratio)
{
    fputs("<td class=number>", out);
    html_share(out, (double)ratio.reached, (double)ratio.total);
}

static void write_ratio(FILE *out, struct ratio ratio)
{
    html_print(out, "<td class=number>%s <small>/ %s</small>", figure_count(ratio.reached).text,
               figure_count(ratio.total).text);
}

// Modules.

static void write_modules(FILE *out, const struct coverage_map *coverage_map)
{
    html_table_open(out, "Module|>Code reached|>Instructions|>Branches|>Functions|>Edges");
    for (size_t i = 0; i < coverage_map->count; i++) {
        const struct module_coverage *module_coverage = coverage_map->items[i];
        html_print(out, "<tr><td><a href=#module-%zu><code>%s</code></a>", i,
                   module_coverage->module->name);
        write_share(out, module_coverage->coverage.instructions);
        write_ratio(out, module_coverage->coverage.instructions);
        write_ratio(out, module_coverage->coverage.branches);
        write_ratio(out, module_coverage->coverage.functions);
        html_print(out, "<td class=number>%s\n", figure_count(module_coverage->edges).text);
    }
    html_table_close(out);
}

static void write_absent(FILE *out, const struct report *report, bool traced, const char *title)
{
    size_t count = 0;
    for (size_t i = 0; i < report->coverage_map.module_count; i++) {
        const struct module *module = report->target->modules.items[i];
        if (module->traced != traced || report->coverage_map.by_module[i] ||
            report->coverage_map.too_large[i])
            continue;
        if (!count++)
            html_print(out, "<p><small>%s: ", title);
        html_print(out, "%s%s", count > 1 ? ", " : "", module->name);
    }
    fputs(count ? ".</small></p>\n" : "", out);
}

// The module's instructions in order, in columns that are filled as far as they have run.
static void write_map(FILE *out, const struct module_coverage *module_coverage)
{
    const struct cfg *cfg = &module_coverage->cfg;
    struct ratio columns[MAP_COLUMNS] = {0};
    uint64_t total = module_coverage->coverage.instructions.total, before = 0;
    uint64_t width = MIN(total, MAP_COLUMNS);
    for (uint32_t i = 0; i < cfg->block_count; i++) {
        const struct cfg_block *block = &cfg->blocks[i];
        for (uint32_t k = 0; !cfg->functions[block->function].stubs && k < block->instructions;
             k++) {
            struct ratio *column = &columns[before++ * width / total];
            column->reached += reach_ran(&module_coverage->reach, i);
            column->total++;
        }
    }
    if (!width)
        return;
    fprintf(out,
            "<svg class=map viewBox=\"0 0 %" PRIu64 " 100\" preserveAspectRatio=none role=img "
            "aria-label=\"Code reached, from the lowest address to the highest\"><path d=\"M0,100",
            width);
    for (size_t i = 0; i < width; i++)
        fprintf(out, "V%" PRIu64 "h1",
                100 * (columns[i].total - columns[i].reached) / MAX(columns[i].total, 1));
    const struct cfg_block *last = &cfg->blocks[cfg->block_count - 1];
    fprintf(out,
            "V100\"/></svg>\n<p class=ruler><code>0x%" PRIx64 "</code><span>code reached, by "
            "address</span><code>0x%" PRIx64 "</code></p>\n",
            cfg->blocks[0].address, last->address + last->size);
}

// Functions.

static uint64_t unreached(const struct row *row)
{
    return row->coverage.instructions.total - row->coverage.instructions.reached;
}

static int by_unreached(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    if (unreached(a) != unreached(b))
        return unreached(a) > unreached(b) ? -1 : 1;
    return a->function < b->function ? -1 : 1;
}

static void write_rows(FILE *out, const struct report *report,
                       const struct module_coverage *module_coverage, const struct row *rows,
                       size_t count)
{
    fputs("<div class=functions>", out);
    html_table_open(out, "Function|>Code reached|>Instructions|>Branches|Mentions");
    for (const struct row *row = rows; row < rows + count; row++) {
        const struct function *function = &module_coverage->cfg.functions[row->function];
        fputs("<tr><td>", out);
        page_function_name(out, report, module_coverage->module,
                           &module_coverage->cfg.functions[row->function]);
        write_share(out, row->coverage.instructions);
        write_ratio(out, row->coverage.instructions);
        write_ratio(out, row->coverage.branches);

        struct clues clues = {0};
        for (uint32_t i = 0; i < function->block_count; i++)
            clues_gather(&clues, &module_coverage->cfg, function->first_block + i);
        fputs("<td class=clues>", out);
        page_clues(out, &clues);
        fputc('\n', out);
    }
    html_table_close(out);
    fputs("</div>\n", out);
}

static void write_functions(FILE *out, const struct report *report,
                            const struct module_coverage *module_coverage, bool entered)
{
    struct row *rows = allocate(module_coverage->cfg.function_count, sizeof *rows);
    size_t count = 0;
    for (uint32_t i = 0; i < module_coverage->cfg.function_count; i++) {
        struct row row = {i, function_coverage(module_coverage, i)};
        if (row.coverage.functions.total && row.coverage.functions.reached == entered)
            rows[count++] = row;
    }
    qsort(rows, count, sizeof *rows, by_unreached);

    size_t limit = MAX(FUNCTION_ROWS / 2 / report->coverage_map.count, ROWS_UNFOLDED);
    size_t shown = MIN(count, limit), unfolded = MIN(count, ROWS_UNFOLDED);
    if (count) {
        html_print(out, "<h4>%s %s</h4>\n", figure_counted(count, "function").text,
                   entered ? "entered, by code left unreached" : "never entered, by size");
        write_rows(out, report, module_coverage, rows, unfolded);
    }
    if (shown > unfolded) {
        html_print(out, "<details><summary>The %s %s</summary>\n", shown < count ? "next" : "other",
                   figure_count(shown - unfolded).text);
        write_rows(out, report, module_coverage, rows + unfolded, shown - unfolded);
        fputs("</details>\n", out);
    }
    free(rows);
}

void page_coverage(FILE *out, const struct report *report)
{
    const struct coverage_map *coverage_map = &report->coverage_map;
    html_section_open(
        out, "coverage", "Coverage",
        "What the queue and the crashes reach, of all the code that disassembly finds. A "
        "conditional branch counts twice, once for each way. A function without a symbol is named "
        "by its address; the strings that it mentions hint at what it does.");
    if (coverage_map->count)
        write_modules(out, coverage_map);
    else
        fputs("<p class=faint>No input made an edge in a traced module.</p>\n", out);
    write_absent(out, report, true, "Traced, but never used");
    write_absent(out, report, false, "Not traced");

    for (size_t i = 0; i < coverage_map->count; i++) {
        const struct module_coverage *module_coverage = coverage_map->items[i];
        html_print(out,
                   "<details class=module id=module-%zu%s><summary><b>%s</b> <small>%s "
                   "reached</small></summary>\n",
                   i, i < MODULES_UNFOLDED ? " open" : "", module_coverage->module->name,
                   percentage(module_coverage->coverage.instructions).text);
        write_map(out, module_coverage);
        write_functions(out, report, module_coverage, true);
        write_functions(out, report, module_coverage, false);
        fputs("</details>\n", out);
    }
    html_section_close(out);
}
