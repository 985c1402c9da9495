// A comparison for people. Text and HTML are the same tables, and the page adds plots.
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/figures.h"
#include "base/memory.h"
#include "base/text.h"
#include "compare/compare.h"
#include "html/html.h"

enum {
    LABEL_WIDTH = 40, // characters of text
    CELL_WIDTH = 12,
    TEXT_LISTED = 5, // inputs named for each side; JSON has them all
    HTML_LISTED = 200,
    PLOT_SIZE = 220, // pixels
};

struct sheet {
    const struct comparison *comparison;
    FILE *out;
    bool html;
};

struct cell {
    char text[64];
};

__attribute__((format(printf, 1, 2))) static struct cell cell(const char *format, ...)
{
    struct cell result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

static struct cell count(size_t value)
{
    return cell("%s", figure_count(value).text);
}

static struct cell real(double value, int decimals)
{
    if (!isfinite(value))
        return cell("n/a");
    return decimals ? cell("%.*f", decimals, value) : count((size_t)lround(value));
}

// Tables.

// `columns` are as html_table_open takes them: a label, then numbers.
static void table_open(const struct sheet *sheet, const char *id, const char *title,
                       const char *lead, const char *columns)
{
    if (sheet->html) {
        html_section_open(sheet->out, id, title, lead);
        html_table_open(sheet->out, columns);
        return;
    }
    fprintf(sheet->out, "\n%-*s", LABEL_WIDTH + 2, title);
    for (const char *at = columns; (at = strchr(at, '>'));) {
        at++;
        fprintf(sheet->out, "%*.*s", CELL_WIDTH, (int)strcspn(at, "|"), at);
    }
    fputc('\n', sheet->out);
}

static void table_close(const struct sheet *sheet)
{
    if (sheet->html) {
        html_table_close(sheet->out);
        html_section_close(sheet->out);
    }
}

static void row(const struct sheet *sheet, const char *label, const struct cell *cells,
                size_t cell_count)
{
    if (sheet->html)
        html_print(sheet->out, "<tr><td>%s", label);
    else
        fprintf(sheet->out, "  %-*s", LABEL_WIDTH, label);
    for (size_t i = 0; i < cell_count; i++) {
        if (sheet->html)
            html_print(sheet->out, "<td class=number>%s", cells[i].text);
        else
            fprintf(sheet->out, "%*s", CELL_WIDTH, cells[i].text);
    }
    fputc('\n', sheet->out);
}

#define ROW(sheet, label, ...)                                                                     \
    row(sheet, label, (const struct cell[]){__VA_ARGS__},                                          \
        COUNT_OF(((const struct cell[]){__VA_ARGS__})))

// What both forms say.

static char letter_of(int side)
{
    return side ? 'B' : 'A';
}

static const char *nature_of(const struct compare_side *side)
{
    if (side->map_size)
        return "coverage compiled in by afl-cc";
    if (strcmp(side->trace, "pt-soft") == 0)
        return "PT packets made by software, not by the CPU";
    return strcmp(side->trace, "pt") == 0 ? "PT packets from the CPU" : "translated code";
}

static void print_coverage(const struct sheet *sheet)
{
    const struct compare_side *a = &sheet->comparison->sides[0], *b = a + 1;
    table_open(sheet, "coverage", "What each sees and costs",
               "An input is new if it has an edge, or a bucket of hits, that no earlier one had. "
               "Speed is that of running the corpus again and again, without mutation.",
               "|>A|>B");
    ROW(sheet, "edges", count(a->edge_count), count(b->edge_count));
    ROW(sheet, "distinct paths", count(a->paths), count(b->paths));
    ROW(sheet, "inputs that are new", count(a->new_inputs), count(b->new_inputs));
    static const char *const labels[] = {[OUTCOME_CRASH] = "inputs that crash",
                                         [OUTCOME_HANG] = "inputs that hang",
                                         [OUTCOME_LOST] = "runs that were lost"};
    for (size_t outcome = OUTCOME_CRASH; outcome < COUNT_OF(labels); outcome++)
        if (a->outcomes[outcome] || b->outcomes[outcome])
            ROW(sheet, labels[outcome], count(a->outcomes[outcome]), count(b->outcomes[outcome]));
    ROW(sheet, "reset", cell("%s", a->reset), cell("%s", b->reset));
    if (sheet->comparison->plan->timing_ms) {
        ROW(sheet, "executions a second", real(a->execs_per_second, 0),
            real(b->execs_per_second, 0));
        ROW(sheet, "speed, as a multiple of the other's",
            real(a->execs_per_second / b->execs_per_second, 2),
            real(b->execs_per_second / a->execs_per_second, 2));
    }
    table_close(sheet);
}

static void print_collisions(const struct sheet *sheet)
{
    static const char *const bases[] = {[COLLISIONS_IMPOSSIBLE] = "exact",
                                        [COLLISIONS_INFERRED] = "inferred",
                                        [COLLISIONS_ESTIMATED] = "estimated"};
    const struct compare_side *a = &sheet->comparison->sides[0], *b = a + 1;
    table_open(sheet, "collisions", "Map collisions",
               "Without a map there are none. A map sized to the program's edges is inferred to "
               "give each its own slot. For a hashed map, the figure is estimated from how full "
               "it is.",
               "|>A|>B");
    ROW(sheet, "slots in the map", a->map_size ? count(a->map_size) : cell("no map"),
        b->map_size ? count(b->map_size) : cell("no map"));
    ROW(sheet, "edges hidden by another", real(a->collisions.hidden, 0),
        real(b->collisions.hidden, 0));
    ROW(sheet, "that figure is", cell("%s", bases[a->collisions.basis]),
        cell("%s", bases[b->collisions.basis]));
    ROW(sheet, "if hashed into 65,536 slots (estimated)", real(a->collisions.hidden_if_classic, 0),
        real(b->collisions.hidden_if_classic, 0));
    table_close(sheet);
}

static void overlap_row(const struct sheet *sheet, const char *label, struct overlap overlap)
{
    ROW(sheet, label, count(overlap.only[0]), count(overlap.only[1]), count(overlap.both));
}

static void print_overlap(const struct sheet *sheet)
{
    const struct comparison *comparison = sheet->comparison;
    table_open(sheet, "overlap", "Overlap",
               "Edges can be matched only where both sides know their addresses in one program. A "
               "byte is protected if its fitness is above the threshold.",
               "|>only A|>only B|>both");
    if (comparison->edges_match_up)
        overlap_row(sheet, "edges", comparison->edges);
    overlap_row(sheet, "inputs that are new", comparison->new_inputs);
    if (comparison->analysed_inputs)
        overlap_row(sheet, "bytes that are protected", comparison->protected_bytes);
    table_close(sheet);
}

static void print_agreement(const struct sheet *sheet)
{
    const struct comparison *comparison = sheet->comparison;
    table_open(sheet, "agreement", "Agreement",
               "A correlation of 1 is full agreement. There is none if a side gives one value "
               "throughout. A seed's rank is its number of edges that no earlier input had.",
               "|>value|>inputs");
    struct cell compared = count(comparison->ranks.count);
    ROW(sheet, "seed ranks (Spearman)", real(comparison->ranks.correlation, 3), compared);
    ROW(sheet, "edges of each input (Spearman)", real(comparison->path_lengths.correlation, 3),
        compared);
    struct cell analysed = count(comparison->analysed_inputs);
    ROW(sheet,
        cell("fitness of %s bytes (Pearson)", figure_count(comparison->fitness.count).text).text,
        real(comparison->fitness.correlation, 3), analysed);
    ROW(sheet, "mean difference in fitness", real(comparison->mean_fitness_difference, 4),
        analysed);
    ROW(sheet, "inputs that end differently", count(comparison->outcomes_differ),
        count(comparison->plan->inputs->count));
    table_close(sheet);
}

static void list_input(const struct sheet *sheet, const char *path, uint32_t rank)
{
    struct cell gain = rank ? cell("%u edge%s", rank, rank == 1 ? "" : "s") : cell("hit counts");
    if (sheet->html) {
        html_print(sheet->out, "<tr><td><code>%s</code><td class=number>%s\n", path, gain.text);
        return;
    }
    char *printable = text_printable(path);
    fprintf(sheet->out, "  %-*s%s\n", CELL_WIDTH, gain.text, printable);
    free(printable);
}

static void print_only_new(const struct sheet *sheet, int side)
{
    const struct comparison *comparison = sheet->comparison;
    const struct seed_list *inputs = comparison->plan->inputs;
    size_t total = comparison->new_inputs.only[side], listed = 0;
    if (!total)
        return;
    struct cell title = cell("Inputs that only %c finds new", letter_of(side));
    if (sheet->html)
        table_open(sheet, side ? "only-b" : "only-a", title.text, NULL, "Input|>What is new");
    else
        fprintf(sheet->out, "\n%s\n", title.text);

    // Those with new edges come first.
    size_t most = sheet->html ? HTML_LISTED : TEXT_LISTED;
    for (int by_edges = 1; by_edges >= 0; by_edges--) {
        for (size_t i = 0; i < inputs->count && listed < most; i++) {
            uint32_t rank = comparison->sides[side].seen[i].rank;
            if (comparison_only_new(comparison, i, side) && (rank > 0) == by_edges) {
                list_input(sheet, inputs->items[i].path, rank);
                listed++;
            }
        }
    }
    if (listed < total)
        fprintf(sheet->out, "%sand %zu more, which --json lists\n",
                sheet->html ? "<tr><td colspan=2 class=faint>" : "  ", total - listed);
    table_close(sheet);
}

static void print_tables(const struct sheet *sheet)
{
    print_coverage(sheet);
    print_collisions(sheet);
    print_overlap(sheet);
    print_agreement(sheet);
    print_only_new(sheet, 0);
    print_only_new(sheet, 1);
}

void comparison_print_text(const struct comparison *comparison, FILE *out)
{
    for (int i = 0; i < 2; i++) {
        const struct compare_side *side = &comparison->sides[i];
        fprintf(out, "%c: %s\n   --trace %s: %s\n", letter_of(i), side->command, side->trace,
                nature_of(side));
    }
    print_tables(&(struct sheet){comparison, out, .html = false});
}

// The page.

// Points that fall on one pixel are drawn once, which bounds the page's size.
static void plot_points(const struct pairs *pairs, bool logarithmic, const double top[2], FILE *out)
{
    bool(*drawn)[PLOT_SIZE + 1] = allocate(PLOT_SIZE + 1, sizeof *drawn);
    for (size_t i = 0; i < pairs->count; i++) {
        long at[2];
        for (int side = 0; side < 2; side++) {
            double value = pairs->values[side][i];
            at[side] = lround(PLOT_SIZE *
                              (logarithmic ? log1p(value) / log1p(top[side]) : value / top[side]));
        }
        if (!drawn[at[0]][at[1]])
            fprintf(out, "<circle cx=%ld cy=%ld r=2.5 />", at[0], PLOT_SIZE - at[1]);
        drawn[at[0]][at[1]] = true;
    }
    free(drawn);
}

static void plot(const struct pairs *pairs, const char *title, bool logarithmic, FILE *out)
{
    double top[2] = {1, 1};
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < pairs->count; i++)
            top[side] = fmax(top[side], pairs->values[side][i]);

    const int size = PLOT_SIZE;
    html_print(out,
               "<div><h3>%s</h3><svg role=img aria-label=\"%s\" viewBox=\"-28 -8 %d %d\" "
               "style=\"max-width:22rem\">\n<path d=\"M0 0V%dH%dM0 %dL%d 0\" fill=none "
               "style=\"stroke:var(--line)\"/>\n<g font-size=10 text-anchor=end "
               "style=\"fill:var(--faint)\"><text x=%d y=%d>A: 0 to %.0f</text>"
               "<text transform=\"rotate(-90)\" y=-10>B: 0 to %.0f</text></g>\n"
               "<g fill-opacity=.45 style=\"fill:var(--accent)\">",
               title, title, size + 36, size + 32, size, size, size, size, size, size + 18, top[0],
               top[1]);
    plot_points(pairs, logarithmic, top, out);
    fputs("</g></svg></div>\n", out);
}

void comparison_print_html(const struct comparison *comparison, FILE *out)
{
    const struct compare_side *sides = comparison->sides;
    html_page_open(out, cell("%s against %s", sides[0].trace, sides[1].trace).text, NULL);
    for (int i = 0; i < 2; i++)
        html_print(out, "<p><b>%c</b> <code>%s</code> <span class=faint>under %s: %s</span></p>\n",
                   letter_of(i), sides[i].command, sides[i].trace, nature_of(&sides[i]));

    fputs("<div class=tiles>\n", out);
    html_tile(out, "Inputs", count(comparison->plan->inputs->count).text, NULL);
    html_tile(out, "Edges of A", count(sides[0].edge_count).text, NULL);
    html_tile(out, "Edges of B", count(sides[1].edge_count).text, NULL);
    html_tile(out, "Seed ranks", real(comparison->ranks.correlation, 3).text, "correlation");
    html_tile(out, "Byte fitness", real(comparison->fitness.correlation, 3).text, "correlation");
    html_tile(out, "Speed", real(sides[0].execs_per_second / sides[1].execs_per_second, 2).text,
              "A as a multiple of B");
    fputs("</div>\n", out);

    html_section_open(
        out, "plots", "Side by side",
        "Each point is an input or a byte. On the diagonal, the sides agree in proportion.");
    fputs("<div class=tiles>\n", out);
    plot(&comparison->ranks, "Seed rank (logarithmic)", true, out);
    plot(&comparison->path_lengths, "Edges of each input", false, out);
    plot(&comparison->fitness, "Byte fitness", false, out);
    fputs("</div>\n", out);
    html_section_close(out);

    print_tables(&(struct sheet){comparison, out, .html = true});
    html_page_close(out);
}
